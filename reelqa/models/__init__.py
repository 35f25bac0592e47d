"""Model protocols and their back ends."""
