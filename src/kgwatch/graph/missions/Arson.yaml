# Each level lists its concepts, and under each the next level's that it leads to.
mission: Arson
levels:
- petrol can in hand:
  - pouring fuel on the ground
  burning rag or bottle:
  - setting something on fire
  - throwing a firebomb
  bright flames:
  - setting something on fire
  - fire spreading quickly
  - running away from flames
  thick smoke:
  - fire spreading quickly
  hooded figure at night:
  - pouring fuel on the ground
  - throwing a firebomb
  - running away from flames
  burning trail on the ground:
  - setting something on fire
  - fire spreading quickly
- pouring fuel on the ground:
  - car deliberately set ablaze
  - arson attack on a building
  setting something on fire:
  - car deliberately set ablaze
  - arson attack on a building
  throwing a firebomb:
  - arson attack on a building
  - property engulfed in fire
  fire spreading quickly:
  - arson attack on a building
  - property engulfed in fire
  running away from flames:
  - car deliberately set ablaze
  - property engulfed in fire
- car deliberately set ablaze: []
  arson attack on a building: []
  property engulfed in fire: []
