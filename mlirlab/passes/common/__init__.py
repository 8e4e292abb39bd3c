"""What several passes share. Builders for one dialect, such as `tensor.sizes_of`, stand in that dialect."""
