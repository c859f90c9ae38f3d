"""Stage 6: feedback pages, grades.csv, the class report and uploads for an LMS."""
