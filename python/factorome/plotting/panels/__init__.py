"""What each plot shows, as tables. Python, R and the report only draw them."""
