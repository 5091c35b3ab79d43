# Each level lists its concepts, and under each the next level's that it leads to.
mission: Explosion
levels:
- huge fireball:
  - sudden blast erupting
  - flames shooting upward
  blinding flash of light:
  - sudden blast erupting
  cloud of smoke and dust:
  - flames shooting upward
  - smoke filling the scene
  flying debris:
  - sudden blast erupting
  - windows blowing out
  shower of sparks:
  - sudden blast erupting
  - windows blowing out
  people ducking for cover:
  - people fleeing a blast
- sudden blast erupting:
  - powerful explosion
  - fuel tank blowing up
  flames shooting upward:
  - powerful explosion
  - fuel tank blowing up
  windows blowing out:
  - powerful explosion
  - wreckage after a blast
  smoke filling the scene:
  - wreckage after a blast
  people fleeing a blast:
  - powerful explosion
  - wreckage after a blast
- powerful explosion: []
  fuel tank blowing up: []
  wreckage after a blast: []
