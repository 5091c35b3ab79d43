# Each level lists its concepts, and under each the next level's that it leads to.
mission: Abuse
levels:
- raised hand about to strike:
  - slapping a helpless person
  - beating with a stick
  person cowering on the floor:
  - slapping a helpless person
  - kicking someone lying down
  hand gripping an arm:
  - dragging someone by the arm
  - shaking someone roughly
  crying child:
  - slapping a helpless person
  - shaking someone roughly
  frail person in bed:
  - dragging someone by the arm
  - shaking someone roughly
  stick held over someone:
  - kicking someone lying down
  - beating with a stick
- slapping a helpless person:
  - abuse of an elderly person
  - abuse of a child
  kicking someone lying down:
  - abuse of a child
  - cruel beating of a victim
  dragging someone by the arm:
  - abuse of an elderly person
  - cruel beating of a victim
  shaking someone roughly:
  - abuse of an elderly person
  - abuse of a child
  beating with a stick:
  - cruel beating of a victim
- abuse of an elderly person: []
  abuse of a child: []
  cruel beating of a victim: []
