"""What two versions take and give."""
