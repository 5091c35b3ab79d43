# Each level lists its concepts, and under each the next level's that it leads to.
mission: Shoplifting
levels:
- hand inside a jacket:
  - hiding goods under clothes
  - sneaking out of a store
  open bag beside a shelf:
  - slipping goods into a bag
  merchandise held low:
  - hiding goods under clothes
  - slipping goods into a bag
  - pocketing a small item
  shopper glancing over a shoulder:
  - pocketing a small item
  - taking an item unnoticed
  hand reaching behind a counter:
  - taking an item unnoticed
  bulge under clothing:
  - hiding goods under clothes
  - sneaking out of a store
- hiding goods under clothes:
  - shoplifter concealing merchandise
  - leaving with unpaid goods
  slipping goods into a bag:
  - shoplifter concealing merchandise
  pocketing a small item:
  - shoplifter concealing merchandise
  - theft from a shop display
  taking an item unnoticed:
  - theft from a shop display
  sneaking out of a store:
  - leaving with unpaid goods
- shoplifter concealing merchandise: []
  leaving with unpaid goods: []
  theft from a shop display: []
