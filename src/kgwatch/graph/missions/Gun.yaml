# Each level lists its concepts, and under each the next level's that it leads to.
mission: Gun
levels:
- handgun in a hand:
  - drawing a gun
  - pointing a gun at someone
  person holding a rifle:
  - walking with a firearm
  - aiming a firearm
  arm outstretched with a pistol:
  - pointing a gun at someone
  - aiming a firearm
  gun tucked in a waistband:
  - drawing a gun
  masked person with a gun:
  - pointing a gun at someone
  - walking with a firearm
  - surrendering to a gunman
  person with hands raised:
  - surrendering to a gunman
- drawing a gun:
  - threat with a firearm
  - armed gunman on the premises
  pointing a gun at someone:
  - threat with a firearm
  - person held at gunpoint
  walking with a firearm:
  - armed gunman on the premises
  surrendering to a gunman:
  - person held at gunpoint
  aiming a firearm:
  - threat with a firearm
  - armed gunman on the premises
- threat with a firearm: []
  person held at gunpoint: []
  armed gunman on the premises: []
