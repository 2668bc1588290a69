package op

func init() {
	register("LogSoftmax", 1, 1, func(c *Call) (Result, error) { return prepareSoftmax(c, true) })
}
