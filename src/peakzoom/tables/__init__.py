"""Reading and writing tables as spreadsheets save them."""
