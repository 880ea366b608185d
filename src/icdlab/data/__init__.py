"""From raw tables to a validated cohort."""
