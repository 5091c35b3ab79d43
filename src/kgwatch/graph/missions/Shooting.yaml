# Each level lists its concepts, and under each the next level's that it leads to.
mission: Shooting
levels:
- muzzle flash:
  - firing a gun
  - shooting from a vehicle
  pistol held at arm's length:
  - firing a gun
  - taking aim at a person
  rifle at the shoulder:
  - firing a gun
  - taking aim at a person
  wounded person on the ground:
  - collapsing after being shot
  people crouching behind cover:
  - running from gunfire
  gun out of a car window:
  - shooting from a vehicle
- firing a gun:
  - person being shot
  - shootout between gunmen
  taking aim at a person:
  - person being shot
  collapsing after being shot:
  - person being shot
  - gun attack in public
  running from gunfire:
  - shootout between gunmen
  - gun attack in public
  shooting from a vehicle:
  - gun attack in public
- person being shot: []
  shootout between gunmen: []
  gun attack in public: []
