# Each level lists its concepts, and under each the next level's that it leads to.
mission: Stealing
levels:
- hand reaching for belongings:
  - grabbing an unattended item
  - picking a pocket
  person crouching beside a vehicle:
  - tampering with a vehicle lock
  - sneaking up quietly
  hooded person looking around:
  - grabbing an unattended item
  - sneaking up quietly
  hand in someone else's bag:
  - picking a pocket
  person leaning into a car:
  - grabbing an unattended item
  - tampering with a vehicle lock
  person clutching a grabbed item:
  - hurrying off with loot
- grabbing an unattended item:
  - thief stealing belongings
  - thief making a getaway
  picking a pocket:
  - thief stealing belongings
  tampering with a vehicle lock:
  - theft of a vehicle
  sneaking up quietly:
  - thief stealing belongings
  - theft of a vehicle
  hurrying off with loot:
  - theft of a vehicle
  - thief making a getaway
- thief stealing belongings: []
  theft of a vehicle: []
  thief making a getaway: []
