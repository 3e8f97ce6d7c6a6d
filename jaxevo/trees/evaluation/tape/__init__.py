"""One instruction for each distinct subtree of many trees."""
