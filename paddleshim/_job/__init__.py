"""The processes of a distributed job: their ranks, how they meet, and their groups."""
