"""What each asset does: functions from a job to the files in its folder, and facts about them."""
