# Each level lists its concepts, and under each the next level's that it leads to.
mission: RoadAccidents
levels:
- two vehicles touching:
  - cars colliding
  crumpled car:
  - cars colliding
  - car smashing into a barrier
  overturned vehicle:
  - car smashing into a barrier
  - vehicle rolling over
  motorcycle lying on the road:
  - vehicle skidding out of control
  - vehicle hitting a person
  person lying on the road:
  - vehicle hitting a person
  debris and dust on the road:
  - cars colliding
  - vehicle skidding out of control
  - vehicle rolling over
- cars colliding:
  - traffic collision
  - wrecked vehicles after a crash
  vehicle skidding out of control:
  - traffic collision
  - wrecked vehicles after a crash
  vehicle hitting a person:
  - pedestrian or rider run over
  car smashing into a barrier:
  - traffic collision
  - wrecked vehicles after a crash
  vehicle rolling over:
  - wrecked vehicles after a crash
- traffic collision: []
  pedestrian or rider run over: []
  wrecked vehicles after a crash: []
