"""What `paddleshim scan` knows: how to read code, find its `paddle` names and judge them."""
