# Each level lists its concepts, and under each the next level's that it leads to.
mission: Burglary
levels:
- crowbar in hand:
  - prying open a door
  - smashing a glass door
  masked intruder:
  - prying open a door
  - climbing through a window
  - rummaging through drawers
  flashlight in a dark room:
  - rummaging through drawers
  broken window:
  - smashing a glass door
  - climbing through a window
  open drawers and scattered belongings:
  - rummaging through drawers
  - carrying valuables out
  sack over a shoulder:
  - carrying valuables out
- prying open a door:
  - burglar breaking into a house
  - night break-in at a shop
  smashing a glass door:
  - night break-in at a shop
  climbing through a window:
  - burglar breaking into a house
  - night break-in at a shop
  rummaging through drawers:
  - burglar breaking into a house
  - thieves ransacking a room
  carrying valuables out:
  - night break-in at a shop
  - thieves ransacking a room
- burglar breaking into a house: []
  night break-in at a shop: []
  thieves ransacking a room: []
