# Each level lists its concepts, and under each the next level's that it leads to.
mission: Arrest
levels:
- uniformed police officer:
  - officers pinning someone down
  - handcuffing a suspect
  - officers surrounding a person
  handcuffs on wrists:
  - handcuffing a suspect
  - leading a suspect away
  police car with flashing lights:
  - leading a suspect away
  - officers surrounding a person
  person with hands raised:
  - officer searching a suspect
  - officers surrounding a person
  person face down on the ground:
  - officers pinning someone down
  - handcuffing a suspect
  person pressed against a car:
  - officer searching a suspect
- officers pinning someone down:
  - police making an arrest
  - suspect struggling with police
  handcuffing a suspect:
  - police making an arrest
  officer searching a suspect:
  - suspect held in custody
  leading a suspect away:
  - police making an arrest
  - suspect held in custody
  officers surrounding a person:
  - suspect struggling with police
  - suspect held in custody
- police making an arrest: []
  suspect struggling with police: []
  suspect held in custody: []
