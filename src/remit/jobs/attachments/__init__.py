"""What the user hands to the model beside their own words: files, images and issues."""
