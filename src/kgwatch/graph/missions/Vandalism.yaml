# Each level lists its concepts, and under each the next level's that it leads to.
mission: Vandalism
levels:
- spray can against a wall:
  - spraying graffiti
  shattered glass:
  - smashing a window
  - hurling objects at a building
  rock raised to throw:
  - hurling objects at a building
  hammer or bat in hand:
  - smashing a window
  - kicking and denting a car
  foot against a car door:
  - kicking and denting a car
  overturned bins and furniture:
  - knocking things over
- spraying graffiti:
  - vandal defacing a wall
  smashing a window:
  - vandal damaging a vehicle
  - deliberate destruction of property
  kicking and denting a car:
  - vandal damaging a vehicle
  knocking things over:
  - deliberate destruction of property
  hurling objects at a building:
  - vandal defacing a wall
  - deliberate destruction of property
- vandal defacing a wall: []
  vandal damaging a vehicle: []
  deliberate destruction of property: []
