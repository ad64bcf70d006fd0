package differential_test

// A commandSpec defines how to generate calls of one command and how to compare its replies.
type commandSpec struct {
	syntax  string
	compare func(r *round, args []string)
	// nestable is set if the reply is deterministic enough to be compared inside MULTI or a script.
	nestable bool
	// oneIn reduces the frequency of commands that would otherwise keep the keys empty.
	oneIn int
}

func newExactSpec(syntax string) commandSpec {
	return commandSpec{syntax: syntax, compare: (*round).compareExact, nestable: true}
}

// newTopLevelSpec is newExactSpec for a command that changes connection state or sets a TTL,
// and so is not nestable.
func newTopLevelSpec(syntax string) commandSpec { return newSpec((*round).compareExact, syntax) }

func newSpec(compare func(*round, []string), syntax string) commandSpec {
	return commandSpec{syntax: syntax, compare: compare}
}

func withRarity(oneIn int, r commandSpec) commandSpec {
	r.oneIn = oneIn
	return r
}

func newUnorderedSpec(syntax string) commandSpec { return newSpec((*round).compareUnordered, syntax) }
func newLexicalSpec(syntax string) commandSpec   { return newSpec((*round).compareIfScoresEqual, syntax) }
func newShapeSpec(syntax string) commandSpec {
	return withRarity(5, newSpec((*round).compareShape, syntax))
}
func newTypeSpec(syntax string) commandSpec {
	return withRarity(5, newSpec((*round).compareType, syntax))
}

func newBlockingSpec(syntax string) commandSpec {
	return commandSpec{syntax: syntax, compare: (*round).compareBlocking, nestable: true}
}

const (
	expiry    = "(EX lifetime|PX lifetime|EXAT date|PXAT date)"
	condition = " [NX|XX|GT|LT|XX GT]"
	side      = "(LEFT|RIGHT)"
	scan      = " 0 [MATCH pattern] [COUNT count]"
	limit     = " [LIMIT index index]"
	weighted  = "<zsource> [WEIGHTS score...] [AGGREGATE (SUM|MIN|MAX)]"
)

// commandSpecs has an entry for each command and subcommand in the engine's table.
var commandSpecs = map[string]commandSpec{
	"append":      newExactSpec("string value"),
	"decr":        newExactSpec("string"),
	"decrby":      newExactSpec("string integer"),
	"get":         newExactSpec("string"),
	"getdel":      newExactSpec("string"),
	"getex":       newTopLevelSpec("string [" + expiry + "|PERSIST]"),
	"getrange":    newExactSpec("string index index"),
	"getset":      newExactSpec("string value"),
	"incr":        newExactSpec("string"),
	"incrby":      newExactSpec("string integer"),
	"incrbyfloat": newExactSpec("string float"),
	"lcs":         newExactSpec("string string [LEN|IDX [MINMATCHLEN count] [WITHMATCHLEN]]"),
	"mget":        newExactSpec("{string}"),
	"mset":        withRarity(3, newExactSpec("{string value}")),
	"msetnx":      newExactSpec("{string value}"),
	"psetex":      newTopLevelSpec("string lifetime value"),
	"set":         newTopLevelSpec("string value [NX|XX] [GET] [" + expiry + "|KEEPTTL]"),
	"setex":       newTopLevelSpec("string lifetime value"),
	"setnx":       newExactSpec("string value"),
	"setrange":    newExactSpec("string offset value"),
	"strlen":      newExactSpec("string"),
	"substr":      newExactSpec("string index index"),

	"bitcount": newExactSpec("string [index index [BYTE|BIT]]"),
	"bitop":    newExactSpec("(AND|OR|XOR|NOT) string {string}"),
	"bitpos":   newExactSpec("string bit [index [(index|offset) [BYTE|BIT]]]"),
	"getbit":   newExactSpec("string offset"),
	"setbit":   newExactSpec("string offset bit"),

	"blmove":     newBlockingSpec("list list " + side + side + " 0"),
	"blmpop":     newBlockingSpec("0 <list>" + side + " [COUNT count]"),
	"blpop":      newBlockingSpec("{list} 0"),
	"brpop":      newBlockingSpec("{list} 0"),
	"brpoplpush": newBlockingSpec("list list 0"),
	"lindex":     newExactSpec("list index"),
	"linsert":    newExactSpec("list (BEFORE|AFTER) value value"),
	"llen":       newExactSpec("list"),
	"lmove":      newExactSpec("list list " + side + side),
	"lmpop":      newExactSpec("<list>" + side + " [COUNT count]"),
	"lpop":       newExactSpec("list [count]"),
	"lpos":       newExactSpec("list value [RANK index] [COUNT count] [MAXLEN count]"),
	"lpush":      newExactSpec("list {value} {value}"),
	"lpushx":     newExactSpec("list {value}"),
	"lrange":     newExactSpec("list index index"),
	"lrem":       newExactSpec("list index value"),
	"lset":       newExactSpec("list index value"),
	"ltrim":      withRarity(2, newExactSpec("list index index")),
	"rpop":       newExactSpec("list [count]"),
	"rpoplpush":  newExactSpec("list list"),
	"rpush":      newExactSpec("list {value} {value}"),
	"rpushx":     newExactSpec("list {value}"),

	"sadd":        newExactSpec("set ({value}|{integer})"),
	"scard":       newExactSpec("set"),
	"sdiff":       newUnorderedSpec("{set}"),
	"sdiffstore":  withRarity(3, newExactSpec("set {set}")),
	"sinter":      newUnorderedSpec("set [set] [set]"),
	"sintercard":  newExactSpec("<set> [LIMIT count]"),
	"sinterstore": withRarity(3, newExactSpec("set set [set]")),
	"sismember":   newExactSpec("set value"),
	"smembers":    newUnorderedSpec("set"),
	"smismember":  newExactSpec("set {value}"),
	"smove":       newExactSpec("set set value"),
	"spop":        newSpec((*round).compareRandomPop, "set [count]"),
	"srandmember": newSpec(newSampleComparison("SMEMBERS"), "set [samplecount]"),
	"srem":        newExactSpec("set {value}"),
	"sscan":       newSpec(newScanComparison(2, 1), "set"+scan),
	"sunion":      newUnorderedSpec("{set}"),
	"sunionstore": newExactSpec("set {set}"),

	"hdel":         newExactSpec("hash {name}"),
	"hexists":      newExactSpec("hash name"),
	"hget":         newExactSpec("hash name"),
	"hgetall":      newSpec((*round).comparePairs, "hash"),
	"hincrby":      newExactSpec("hash name integer"),
	"hincrbyfloat": newExactSpec("hash name float"),
	"hkeys":        newUnorderedSpec("hash"),
	"hlen":         newExactSpec("hash"),
	"hmget":        newExactSpec("hash {value}"),
	"hmset":        newExactSpec("hash {value value}"),
	"hrandfield":   newSpec(newSampleComparison("HGETALL"), "hash [samplecount [WITHVALUES]]"),
	"hscan":        newSpec(newScanComparison(2, 2), "hash"+scan),
	"hset":         newExactSpec("hash {name value}"),
	"hsetnx":       newExactSpec("hash name value"),
	"hstrlen":      newExactSpec("hash name"),
	"hvals":        newUnorderedSpec("hash"),

	"bzmpop":           newBlockingSpec("0 <zset> (MIN|MAX) [COUNT count]"),
	"bzpopmax":         newBlockingSpec("{zset} 0"),
	"bzpopmin":         newBlockingSpec("{zset} 0"),
	"zadd":             newExactSpec("(zset [NX|XX|GT|LT|XX GT] [CH] ({score value}|INCR score value)|zset {score value}|lexset {0 value})"),
	"zcard":            newExactSpec("zset"),
	"zcount":           newExactSpec("zset bound bound"),
	"zdiff":            newExactSpec("<zsource> [WITHSCORES]"),
	"zdiffstore":       withRarity(3, newExactSpec("zset <zsource>")),
	"zincrby":          newExactSpec("zset score value"),
	"zinter":           newExactSpec(weighted + " [WITHSCORES]"),
	"zintercard":       newExactSpec("<zsource> [LIMIT count]"),
	"zinterstore":      withRarity(3, newExactSpec("zset "+weighted)),
	"zlexcount":        newLexicalSpec("lexset lexbound lexbound"),
	"zmpop":            newExactSpec("<zset> (MIN|MAX) [COUNT count]"),
	"zmscore":          newExactSpec("zset {value}"),
	"zpopmax":          newExactSpec("zset [count]"),
	"zpopmin":          newExactSpec("zset [count]"),
	"zrandmember":      newSpec(newSampleComparison("ZRANGE", "0", "-1", "WITHSCORES"), "zset [samplecount [WITHSCORES]]"),
	"zrange":           newLexicalSpec("(zset index index|zset bound bound BYSCORE" + limit + "|lexset lexbound lexbound BYLEX" + limit + ") [REV] [WITHSCORES]"),
	"zrangebylex":      newLexicalSpec("lexset lexbound lexbound" + limit),
	"zrangebyscore":    newExactSpec("zset bound bound [WITHSCORES]" + limit),
	"zrangestore":      withRarity(2, newLexicalSpec("zset (zset index index|zset bound bound BYSCORE"+limit+"|lexset lexbound lexbound BYLEX"+limit+") [REV]")),
	"zrank":            newExactSpec("zset value [WITHSCORE]"),
	"zrem":             newExactSpec("zset {value}"),
	"zremrangebylex":   withRarity(2, newLexicalSpec("lexset lexbound lexbound")),
	"zremrangebyrank":  withRarity(2, newExactSpec("zset index index")),
	"zremrangebyscore": withRarity(2, newExactSpec("zset bound bound")),
	"zrevrange":        newExactSpec("zset index index [WITHSCORES]"),
	"zrevrangebylex":   newLexicalSpec("lexset lexbound lexbound" + limit),
	"zrevrangebyscore": newExactSpec("zset bound bound [WITHSCORES]" + limit),
	"zrevrank":         newExactSpec("zset value [WITHSCORE]"),
	"zscan":            newSpec(newScanComparison(2, 2), "zset"+scan),
	"zscore":           newExactSpec("zset value"),
	"zunion":           newExactSpec(weighted + " [WITHSCORES]"),
	"zunionstore":      newExactSpec("zset " + weighted),

	"copy":            withRarity(2, newExactSpec("(key key|list list|set set|zset zset|hash hash) [DB db] [REPLACE]")),
	"del":             withRarity(3, newExactSpec("{key}")),
	"exists":          newExactSpec("{key}"),
	"expire":          newTopLevelSpec("key lifetime" + condition),
	"expireat":        newExactSpec("key date" + condition),
	"expiretime":      newExactSpec("key"),
	"keys":            newUnorderedSpec("pattern"),
	"move":            withRarity(2, newExactSpec("key db")),
	"object|encoding": newTopLevelSpec("key"),
	"object|freq":     withRarity(5, newExactSpec("key")),
	"object|help":     newTypeSpec(""),
	"object|idletime": newShapeSpec("key"),
	"object|refcount": newShapeSpec("key"),
	"persist":         newExactSpec("key"),
	"pexpire":         newTopLevelSpec("key lifetime" + condition),
	"pexpireat":       newExactSpec("key date" + condition),
	"pexpiretime":     newExactSpec("key"),
	"pttl":            newSpec((*round).compareTTL, "key"),
	"randomkey":       newSpec((*round).compareRandomKey, ""),
	"rename":          withRarity(2, newExactSpec("(key key|list list|set set|zset zset)")),
	"renamenx":        withRarity(2, newExactSpec("key key")),
	"scan":            newSpec(newScanComparison(1, 1), scan+" [TYPE type]"),
	"touch":           newExactSpec("{key}"),
	"ttl":             newSpec((*round).compareTTL, "key"),
	"type":            newExactSpec("key"),
	"unlink":          withRarity(3, newExactSpec("{key}")),

	"discard": withRarity(5, newTopLevelSpec("")),
	"exec":    withRarity(5, newTopLevelSpec("")),
	"multi":   newSpec((*round).compareTransaction, ""),
	"unwatch": withRarity(3, newExactSpec("")),
	"watch":   newExactSpec("{key}"),

	"auth":     withRarity(5, newTopLevelSpec("name")),
	"echo":     withRarity(5, newExactSpec("value")),
	"hello":    newShapeSpec("[(2|3|4) [SETNAME name]]"),
	"ping":     withRarity(5, newExactSpec("[value]")),
	"quit":     withRarity(20, newSpec((*round).compareQuit, "")),
	"readonly": withRarity(10, newTopLevelSpec("")),
	"reset":    withRarity(10, newTopLevelSpec("")),
	"select":   withRarity(10, newExactSpec("db")),

	"dbsize":   newExactSpec(""),
	"flushall": withRarity(50, newExactSpec("[ASYNC|SYNC]")),
	"flushdb":  withRarity(50, newExactSpec("[ASYNC|SYNC]")),
	"swapdb":   withRarity(10, newExactSpec("db db")),
	"time":     newShapeSpec(""),

	"client|caching":  withRarity(10, newTopLevelSpec("YES")),
	"client|getname":  withRarity(5, newTopLevelSpec("")),
	"client|help":     newTypeSpec(""),
	"client|id":       newShapeSpec(""),
	"client|info":     newShapeSpec(""),
	"client|kill":     withRarity(5, newTopLevelSpec("(192.0.2.1:1|(ID 999999999|ADDR 192.0.2.1:1|LADDR 192.0.2.1:1|TYPE PUBSUB) [SKIPME YES|SKIPME NO])")),
	"client|list":     newShapeSpec("[TYPE NORMAL|ID {count}]"),
	"client|setinfo":  withRarity(5, newTopLevelSpec("(LIB-NAME|LIB-VER) name")),
	"client|setname":  withRarity(5, newTopLevelSpec("name")),
	"client|tracking": withRarity(10, newTopLevelSpec("OFF")),
	"client|unblock":  withRarity(5, newTopLevelSpec("999999999 [TIMEOUT|ERROR]")),

	"command":          withRarity(50, newSpec((*round).compareType, "")),
	"command|count":    newShapeSpec(""),
	"command|docs":     newTypeSpec("(GET|ZADD)"),
	"command|getkeys":  newSpec((*round).compareKeyArguments, ""),
	"command|help":     newTypeSpec(""),
	"command|info":     newSpec((*round).compareArity, ""),
	"command|list":     withRarity(5, newUnorderedSpec("FILTERBY (PATTERN Z*|PATTERN *POP*|MODULE name|ACLCAT TRANSACTION)")),
	"config|get":       withRarity(5, newSpec((*round).comparePairs, "{setting}")),
	"config|help":      newTypeSpec(""),
	"config|resetstat": withRarity(5, newTopLevelSpec("")),
	"config|set":       withRarity(5, newSpec((*round).compareConfigSet, "{setting count}")),
	"function|flush":   withRarity(5, newTopLevelSpec("[ASYNC|SYNC]")),
	"function|help":    newTypeSpec(""),
	"info":             newTypeSpec("[SERVER|KEYSPACE|ALL]"),
	"memory|help":      newTypeSpec(""),
	"memory|usage":     newShapeSpec("key [SAMPLES count]"),

	"eval":          newSpec((*round).compareScript, "script 0"),
	"eval_ro":       newSpec((*round).compareScript, "script 0"),
	"evalsha":       newSpec((*round).compareScript, "sha 0"),
	"evalsha_ro":    newSpec((*round).compareScript, "sha 0"),
	"script|exists": withRarity(5, newTopLevelSpec("{sha}")),
	"script|flush":  withRarity(20, newTopLevelSpec("[ASYNC|SYNC]")),
	"script|help":   newTypeSpec(""),
	"script|kill":   withRarity(5, newTopLevelSpec("")),
	"script|load":   withRarity(5, newTopLevelSpec("script")),
}
