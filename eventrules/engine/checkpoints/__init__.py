"""How far UPDATE and DELETE rules have got, for the next leader or the next list."""
