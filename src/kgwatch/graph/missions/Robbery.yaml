# Each level lists its concepts, and under each the next level's that it leads to.
mission: Robbery
levels:
- masked person at a counter:
  - threatening someone with a weapon
  - stuffing cash into a bag
  - jumping over a counter
  pistol aimed at a cashier:
  - threatening someone with a weapon
  - forcing people to the floor
  knife held toward someone:
  - threatening someone with a weapon
  - snatching belongings by force
  person with hands raised:
  - forcing people to the floor
  open cash register:
  - stuffing cash into a bag
  hand pulling at a handbag:
  - snatching belongings by force
- threatening someone with a weapon:
  - armed robbery of a shop
  - mugging on the street
  forcing people to the floor:
  - armed robbery of a shop
  - gang raiding a business
  stuffing cash into a bag:
  - armed robbery of a shop
  - gang raiding a business
  jumping over a counter:
  - armed robbery of a shop
  - gang raiding a business
  snatching belongings by force:
  - mugging on the street
- armed robbery of a shop: []
  mugging on the street: []
  gang raiding a business: []
