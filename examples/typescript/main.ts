// A typed client generated from openapi.yaml. With the service running:
//
//   npm install && npm start

import createClient from "openapi-fetch";
import type { paths } from "./dist/tollboard.js";

declare const process: { env: Record<string, string | undefined> };

const tollboard = createClient<paths>({ baseUrl: process.env.TOLLBOARD_URL ?? "http://localhost:8080" });

const decision = await tollboard.POST("/limit", { body: { key: "user:42", limit: 100, window: "1m" } });
console.log("remaining", decision.data?.remaining);

const params = { path: { board: "arena" } };
await tollboard.PUT("/leaderboards/{board}", { params, body: {} });
const post = await tollboard.POST("/leaderboards/{board}/scores", { params, body: { player: "amy", score: 120 } });
console.log("rank", post.data?.rank);
