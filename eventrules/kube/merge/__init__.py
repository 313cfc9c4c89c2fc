"""What a patch or an apply does to an object, worked out without a server.

Nothing here changes its arguments; results share the parts that stay the same. No message quotes
a value, since it may be Secret data. A path is a tuple of map keys and list indexes.
"""
