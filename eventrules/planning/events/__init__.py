"""What a rule remembers of an object, and which event is due for it.

Each event has one class that owns its memory, and `state.ObjectState` puts them in order. A
`decider.Decider` says what becomes of a due event. All are pure and take the time as an argument.
The live engine, `test` and `explain` share them.
"""
