"""The live service: a store of assignments and events, and HTTP in front of it."""
