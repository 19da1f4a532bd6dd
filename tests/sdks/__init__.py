"""What each vendor's own SDK does with its fake. tests/vendors runs these."""
