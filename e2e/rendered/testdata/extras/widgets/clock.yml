# The time here.
---
- type: clock
  hour-format: 24h
