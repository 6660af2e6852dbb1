"""What runs outside the judge: the fork server, and the children that it makes for each job."""
