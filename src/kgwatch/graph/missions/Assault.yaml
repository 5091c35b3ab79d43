# Each level lists its concepts, and under each the next level's that it leads to.
mission: Assault
levels:
- fist swung at a face:
  - punching a victim
  person knocked to the ground:
  - kicking a fallen person
  - throwing someone to the ground
  bat raised overhead:
  - striking someone with a weapon
  arms shielding the head:
  - punching a victim
  - kicking a fallen person
  - striking someone with a weapon
  arm around a neck:
  - throwing someone to the ground
  - choking a person
  attackers surrounding one person:
  - kicking a fallen person
  - throwing someone to the ground
- punching a victim:
  - violent attack on a person
  - victim left injured
  kicking a fallen person:
  - gang beating one victim
  - victim left injured
  throwing someone to the ground:
  - violent attack on a person
  - gang beating one victim
  striking someone with a weapon:
  - violent attack on a person
  - victim left injured
  choking a person:
  - violent attack on a person
- violent attack on a person: []
  gang beating one victim: []
  victim left injured: []
