package engine

import (
	"github.com/tollboard/tollboard/engine/internal/set"
	"github.com/tollboard/tollboard/engine/reply"
)

// setOperator selects how sets are combined.
type setOperator func(sets []*set.Set) set.Combination

func openSets(c *Call, keys []string) ([]*set.Set, error) {
	sets := make([]*set.Set, len(keys))
	for i, key := range keys {
		s, err := c.Tx.Set(key)
		if err != nil {
			return nil, err
		}
		sets[i] = s.Set
	}
	return sets, nil
}

// writeResult is for the operators that repeat no member.
func (operator setOperator) writeResult(c *Call) error {
	sets, err := openSets(c, c.Args[1:])
	if err != nil {
		return err
	}
	var members []string
	for batch := range operator(sets).Batches {
		members = append(members, batch...)
	}
	c.Set(len(members))
	for _, member := range members {
		c.Bulk(member)
	}
	return nil
}

func sunion(c *Call) error {
	sets, err := openSets(c, c.Args[1:])
	if err == nil {
		c.writeSetMembers(set.Union(sets).Collect(c.Tx.EncodingLimits().Set))
	}
	return err
}

func (operator setOperator) storeResult(c *Call) error {
	sets, err := openSets(c, c.Args[2:])
	if err != nil {
		return err
	}
	result := operator(sets).Collect(c.Tx.EncodingLimits().Set)
	c.Tx.PutSet(c.Args[1], result)
	c.WriteCount(result.Len())
	return nil
}

func sintercard(c *Call) error {
	n, err := parseAtLeast(c.Args[1], 1, errNumKeys)
	if err != nil {
		return err
	} else if n > len(c.Args)-2 {
		return reply.Error("ERR Number of keys can't be greater than number of args")
	}
	limit, err := parseCardLimit(c.Args[2+n:])
	if err != nil {
		return err
	}
	sets, err := openSets(c, c.Args[2:2+n])
	if err != nil {
		return err
	}
	count := 0
	for batch := range set.Intersection(sets).Batches {
		if count += len(batch); count >= limit {
			count = limit
			break
		}
	}
	c.WriteCount(count)
	return nil
}
