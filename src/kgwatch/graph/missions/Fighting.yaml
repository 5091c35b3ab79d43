# Each level lists its concepts, and under each the next level's that it leads to.
mission: Fighting
levels:
- raised fists:
  - trading punches
  - charging at an opponent
  leg raised in a kick:
  - kicking each other
  two people locked together:
  - wrestling on the ground
  - shoving each other
  people tangled on the ground:
  - wrestling on the ground
  hand grabbing a collar:
  - trading punches
  - shoving each other
  angry crowd bunched together:
  - shoving each other
  - charging at an opponent
- trading punches:
  - two people fighting
  - group brawl
  kicking each other:
  - two people fighting
  - violent street fight
  wrestling on the ground:
  - two people fighting
  - violent street fight
  shoving each other:
  - group brawl
  - violent street fight
  charging at an opponent:
  - group brawl
  - violent street fight
- two people fighting: []
  group brawl: []
  violent street fight: []
