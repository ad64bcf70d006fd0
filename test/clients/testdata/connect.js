// Clients of the server that the Go test has started.
import { after } from 'node:test';
import { Redis as Upstash } from '@upstash/redis';
import { Redis } from 'ioredis';

const { RESP_ADDRESS, HTTP_ADDRESS, TOKEN } = process.env;

/**
 * @param {import('ioredis').RedisOptions} [options]
 * @returns {Redis} a client that disconnects when the tests end
 */
export function ioredis(options = {}) {
  const client = new Redis(`redis://:${TOKEN}@${RESP_ADDRESS}`, options);
  after(() => client.disconnect());
  return client;
}

/** @returns {Upstash} */
export function upstash() {
  return new Upstash({ url: `http://${HTTP_ADDRESS}/redis`, token: TOKEN });
}
