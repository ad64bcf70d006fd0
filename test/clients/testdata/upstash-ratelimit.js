import assert from 'node:assert/strict';
import { test } from 'node:test';
import { Ratelimit } from '@upstash/ratelimit';
import { upstash } from './connect.js';

// No window of this length ends during a test.
const window = '36500 d';

for (const [prefix, limiter] of Object.entries({
  fixedWindow: Ratelimit.fixedWindow(5, window),
  slidingWindow: Ratelimit.slidingWindow(5, window),
  tokenBucket: Ratelimit.tokenBucket(5, window, 5),
})) {
  test(prefix, async () => {
    // With neither a cache nor a time-out, every answer is the server's.
    const limit = new Ratelimit({ redis: upstash(), limiter, prefix, ephemeralCache: false, timeout: 0 });
    assert.equal((await limit.limit('ada')).remaining, 4);
    assert.equal((await limit.getRemaining('ada')).remaining, 4);
    const answers = await Promise.all(Array.from({ length: 20 }, () => limit.limit('ada')));
    assert.equal(answers.filter((answer) => answer.success).length, 4);
    assert.ok((await limit.limit('bob')).success);
    await limit.resetUsedTokens('ada');
    assert.ok((await limit.limit('ada')).success);
  });
}
