# Each level lists its concepts, and under each the next level's that it leads to.
mission: Fall
levels:
- person lying on the floor:
  - lying still after falling
  - struggling to get up
  body tilted off balance:
  - slipping and falling backward
  - tripping and falling forward
  arms flailing:
  - slipping and falling backward
  - tripping and falling forward
  person on hands and knees:
  - tripping and falling forward
  - struggling to get up
  toppled walking frame:
  - collapsing to the ground
  - struggling to get up
  person slumped against a wall:
  - collapsing to the ground
  - lying still after falling
- slipping and falling backward:
  - person falling down
  tripping and falling forward:
  - person falling down
  - fallen person needing help
  collapsing to the ground:
  - sudden medical collapse
  lying still after falling:
  - sudden medical collapse
  - fallen person needing help
  struggling to get up:
  - person falling down
  - fallen person needing help
- person falling down: []
  sudden medical collapse: []
  fallen person needing help: []
