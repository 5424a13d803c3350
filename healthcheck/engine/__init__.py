"""One domain in, one result out: facts are asked for, checks judge them, and causes and impact follow."""
