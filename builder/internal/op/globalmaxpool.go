package op

func init() { register("GlobalMaxPool", 1, 1, globalPool("ReduceMax")) }
