package op

func init() { register("Sum", 1, many, chain("Add", prepareAdd)).joining() }
