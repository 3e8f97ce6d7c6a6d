"""Programs as expression trees."""
