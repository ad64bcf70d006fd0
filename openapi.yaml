openapi: 3.0.3
info:
  title: Tollboard
  version: "1"
  description: |
    Exact rate limits, live leaderboards, and Lua scripts on a Redis-compatible store.

    A body is read as JSON regardless of its Content-Type. Unknown fields and query parameters are rejected by name.
    Durations are `500ms`, `10s`, `1m`, `2h`, `7d`, or a number of seconds. Enum values are case-insensitive.
    Errors are RFC 9457 problem details with a stable `code`. After a 4xx or 507 nothing has changed; after a 503 the request may have been applied.

    `x-scope` names the scope that an operation's token needs. While no token is configured, none is needed.
servers:
  - url: http://localhost:8080
security:
  - token: []
tags:
  - {name: Rate limits, description: "Decisions, policies, overrides and gateways."}
  - {name: Leaderboards, description: "Boards, scores, ranks and players."}
  - {name: Scripts and data, description: "Lua scripts, keys and Redis commands."}
  - {name: Operations, description: "Probes, metrics, profiles and backups."}

paths:
  # Rate limits
  /limit:
    post:
      tags: [Rate limits]
      operationId: decide
      summary: Decide whether a request is allowed
      description: |
        All limits of a request are charged together or not at all. A denial charges nothing.
        Its work may be at most 5,000: each limit of each check counts as 2, and a `sliding-window` or `concurrency` limit adds its cost.
      x-scope: limit
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LimitRequest"}
            example: {key: "user:42", limit: 100, window: 1m}
      responses:
        "200":
          description: Allowed.
          headers:
            RateLimit: {$ref: "#/components/headers/RateLimit"}
            RateLimit-Policy: {$ref: "#/components/headers/RateLimit-Policy"}
            Tollboard-Degraded: {$ref: "#/components/headers/Tollboard-Degraded"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Decision"}
        "429": {$ref: "#/components/responses/Denied"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/batch:
    post:
      tags: [Rate limits]
      operationId: decideBatch
      summary: Make up to 1,000 independent decisions
      description: |
        They are made in order. One invalid request rejects the batch, as does a total work above 30,000.
      x-scope: limit
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LimitBatch"}
            example: {requests: [{key: a, limit: 10, window: 1s}, {key: b, limit: 10, window: 1s}]}
      responses:
        "200":
          description: A result for each request.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LimitResults"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/refund:
    post:
      tags: [Rate limits]
      operationId: refund
      summary: Refund a cost, never above the limit
      x-scope: limit
      parameters:
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LimitAdjustment"}
            example: {key: "user:42", limit: 100, window: 1m, cost: 2}
      responses:
        "200": {$ref: "#/components/responses/Adjusted"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/charge:
    post:
      tags: [Rate limits]
      operationId: charge
      summary: Charge a cost known only afterwards, even above the limit
      x-scope: limit
      parameters:
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LimitAdjustment"}
            example: {key: "user:42", limit: 100, window: 1m, cost: 30, request_id: job-7}
      responses:
        "200": {$ref: "#/components/responses/Adjusted"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/reset:
    post:
      tags: [Rate limits]
      operationId: resetUsage
      summary: Reset a key's usage
      x-scope: limit
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LimitRequest"}
            example: {key: "user:42", limit: 100, window: 1m}
      responses:
        "200": {$ref: "#/components/responses/Adjusted"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/release:
    post:
      tags: [Rate limits]
      operationId: releaseLease
      summary: Release a concurrency lease
      x-scope: limit
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LeaseRequest"}
            example: {lease: the lease of a decision}
      responses:
        "200":
          description: The lease is no longer held.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LeaseReleased"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/renew:
    post:
      tags: [Rate limits]
      operationId: renewLease
      summary: Renew a lease for another window
      description: |
        A lease that has expired or been released is a 404.
      x-scope: limit
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/LeaseRequest"}
            example: {lease: the lease of a decision}
      responses:
        "200":
          description: Renewed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LeaseRenewed"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/envoy:
    post:
      tags: [Rate limits]
      operationId: decideForEnvoy
      summary: Decide Envoy's rate limit request, as JSON
      description: |
        Responds as `/json` of envoyproxy/ratelimit does, from the rule files in `--envoy-config`.
      x-scope: limit
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EnvoyRequest"}
            example: {domain: edge, descriptors: [{entries: [{key: remote_address, value: 192.0.2.1}]}]}
      responses:
        "200":
          description: OK.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EnvoyResponse"}
        "429":
          description: Over the limit.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/EnvoyResponse"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/stats:
    get:
      tags: [Rate limits]
      operationId: getLimitStats
      summary: Count this node's decisions, and list the most limited keys
      description: |
        Needs a token that is not restricted.
      x-scope: admin
      parameters:
        - {name: top, in: query, description: How many keys to list., schema: {type: integer, minimum: 1, maximum: 1000, default: 20}}
      responses:
        "200":
          description: Totals since the node started, and keys denied in the last ten minutes.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/LimitStats"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/gateway/{gateway}:
    parameters:
      - {$ref: "#/components/parameters/Gateway"}
    get:
      tags: [Rate limits]
      operationId: decideForGateway
      summary: Decide for Traefik, Caddy or Envoy's ext_authz
      description: |
        Accepts any method. The client's request comes from `X-Forwarded-Method`, `-Host`, `-Uri` and `-For`, or else
        from this request's own method and path suffix. Admits trusted peers, or a `limit` token in `Tollboard-Token`.
      security: [{}, {gatewayToken: []}]
      responses:
        "200": {$ref: "#/components/responses/GatewayAllowed"}
        "429": {$ref: "#/components/responses/Denied"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/gateway/{gateway}/{rest}:
    parameters:
      - {$ref: "#/components/parameters/Gateway"}
      - {$ref: "#/components/parameters/GatewaySuffix"}
    get:
      tags: [Rate limits]
      operationId: decideForGatewayWithPath
      summary: Decide for Traefik, Caddy or Envoy's ext_authz, with any path suffix
      security: [{}, {gatewayToken: []}]
      responses:
        "200": {$ref: "#/components/responses/GatewayAllowed"}
        "429": {$ref: "#/components/responses/Denied"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/nginx/{gateway}:
    parameters:
      - {$ref: "#/components/parameters/Gateway"}
    get:
      tags: [Rate limits]
      operationId: decideForNginx
      summary: Decide for nginx's auth_request
      description: |
        Accepts any method. Requires `X-Forwarded-Method`, `-Host`, `-Uri` and `-For`. A misconfiguration is a 500.
        Admits trusted peers, or a `limit` token in `Tollboard-Token`.
      security: [{}, {gatewayToken: []}]
      responses:
        "200": {$ref: "#/components/responses/GatewayAllowed"}
        "403": {$ref: "#/components/responses/NginxDenied"}
        default: {$ref: "#/components/responses/Problem"}
  /limit/nginx/{gateway}/{rest}:
    parameters:
      - {$ref: "#/components/parameters/Gateway"}
      - {$ref: "#/components/parameters/GatewaySuffix"}
    get:
      tags: [Rate limits]
      operationId: decideForNginxWithPath
      summary: Decide for nginx's auth_request, with any path suffix
      security: [{}, {gatewayToken: []}]
      responses:
        "200": {$ref: "#/components/responses/GatewayAllowed"}
        "403": {$ref: "#/components/responses/NginxDenied"}
        default: {$ref: "#/components/responses/Problem"}
  /policies:
    get:
      tags: [Rate limits]
      operationId: listPolicies
      summary: List the policies
      x-scope: admin
      responses:
        "200":
          description: The policies that the token may access, sorted by name.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PolicyList"}
        default: {$ref: "#/components/responses/Problem"}
  /policies/{policy}:
    parameters:
      - {$ref: "#/components/parameters/Policy"}
    get:
      tags: [Rate limits]
      operationId: getPolicy
      summary: Get a policy
      x-scope: admin
      responses:
        "200":
          description: The policy, with its defaults filled in.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Policy"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Rate limits]
      operationId: putPolicy
      summary: Create or replace a policy
      description: |
        Usage is kept for each limit whose algorithm and window are unchanged. A policy from the config file is a 409.
      x-scope: admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Policy"}
            example: {limits: [{limit: 10, window: 1s, algorithm: token-bucket, burst: 20}, {limit: 50000, window: month}]}
      responses:
        "200":
          description: Stored.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Policy"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Rate limits]
      operationId: deletePolicy
      summary: Delete a policy and its overrides
      x-scope: admin
      responses:
        "204":
          description: Deleted.
        default: {$ref: "#/components/responses/Problem"}
  /policies/{policy}/overrides:
    parameters:
      - {$ref: "#/components/parameters/Policy"}
    get:
      tags: [Rate limits]
      operationId: listOverrides
      summary: List a policy's overrides
      x-scope: admin
      parameters:
        - {$ref: "#/components/parameters/ListSize"}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: A page, by key.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/OverridePage"}
        default: {$ref: "#/components/responses/Problem"}
  /policies/{policy}/overrides/{key}:
    parameters:
      - {$ref: "#/components/parameters/Policy"}
      - {$ref: "#/components/parameters/LimitedKey"}
    get:
      tags: [Rate limits]
      operationId: getOverride
      summary: Get a key's override
      x-scope: admin
      responses:
        "200":
          description: The override.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Override"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Rate limits]
      operationId: putOverride
      summary: Override a key's limits with a plan, other limits, no limit or a block
      x-scope: admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Override"}
            example: {blocked: true, ttl: 1h}
      responses:
        "200":
          description: Stored.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Override"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Rate limits]
      operationId: deleteOverride
      summary: Delete a key's override
      x-scope: admin
      responses:
        "204":
          description: Deleted.
        default: {$ref: "#/components/responses/Problem"}

  # Leaderboards
  /leaderboards:
    get:
      tags: [Leaderboards]
      operationId: listBoards
      summary: List the boards that the token may access
      x-scope: "scores:read"
      parameters:
        - {$ref: "#/components/parameters/ListSize"}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: Boards in the order of their names.
          content:
            application/json:
              schema:
                type: object
                required: [leaderboards, next_cursor]
                properties:
                  leaderboards: {type: array, items: {$ref: "#/components/schemas/Board"}}
                  next_cursor: {type: string, nullable: true}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}:
    parameters: [{$ref: "#/components/parameters/Board"}]
    get:
      tags: [Leaderboards]
      operationId: getBoard
      summary: Get a board's definition
      x-scope: "scores:read"
      responses:
        "200":
          description: The board.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Board"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Leaderboards]
      operationId: defineBoard
      summary: Create a board or change it
      description: >-
        Idempotent. A change that would reorder or delete stored scores is a 409.
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Board"}
      responses:
        "200":
          description: The board existed.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Board"}
        "201":
          description: The board is new.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Board"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Leaderboards]
      operationId: deleteBoard
      summary: Delete a board with all its scores
      x-scope: admin
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/scores:
    parameters: [{$ref: "#/components/parameters/Board"}]
    get:
      tags: [Leaderboards]
      operationId: getScores
      summary: Read a page
      x-scope: "scores:read"
      parameters:
        - {$ref: "#/components/parameters/Period"}
        - {$ref: "#/components/parameters/Profiles"}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 10}}
        - {name: offset, in: query, description: Entries to skip., schema: {type: integer, minimum: 0}}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200": {$ref: "#/components/responses/ScorePage"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      tags: [Leaderboards]
      operationId: postScore
      summary: Post a score to all open periods
      description: >-
        403 for a banned player. 409 for a `period` that is not open, or a `request_id` that came with another post.
      x-scope: "scores:write"
      parameters:
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ScorePost"}
      responses:
        "200":
          description: The player's score and rank after the post.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ScoreResult"}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/scores/batch:
    parameters: [{$ref: "#/components/parameters/Board"}]
    post:
      tags: [Leaderboards]
      operationId: postScores
      summary: Post up to 1,000 scores, in order
      description: >-
        One invalid post rejects the batch. An error that depends on stored data, such as a sum out of bounds, is
        that post's `error`. With an Idempotency-Key, posts without a `request_id` get `KEY/0`, `KEY/1` and so on.
      x-scope: "scores:write"
      parameters:
        - {$ref: "#/components/parameters/IdempotencyKey"}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [scores]
              properties:
                scores: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/ScorePost"}}
      responses:
        "200":
          description: A result for each post.
          content:
            application/json:
              schema:
                type: object
                required: [results]
                properties:
                  results:
                    type: array
                    items:
                      oneOf:
                        - {$ref: "#/components/schemas/ScoreResult"}
                        - type: object
                          required: [player, error]
                          properties:
                            player: {type: string}
                            error: {$ref: "#/components/schemas/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/players/{player}:
    parameters: [{$ref: "#/components/parameters/Board"}, {$ref: "#/components/parameters/Player"}]
    get:
      tags: [Leaderboards]
      operationId: getStanding
      summary: Look up a player
      description: >-
        404 if the player has no score in the period.
      x-scope: "scores:read"
      parameters:
        - {$ref: "#/components/parameters/Period"}
        - {$ref: "#/components/parameters/Profiles"}
      responses:
        "200":
          description: The player's entry.
          content:
            application/json:
              schema:
                allOf:
                  - {$ref: "#/components/schemas/ScoreEntry"}
                  - type: object
                    required: [total, percentile, period]
                    properties:
                      total: {type: integer, example: 812}
                      percentile: {type: number, description: The share of players whose score is no better., example: 99.75}
                      period: {type: string, example: all}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Leaderboards]
      operationId: removePlayer
      summary: Remove a player from one period or all
      description: >-
        Without `period`, from every period. Idempotent.
      x-scope: "scores:write"
      parameters:
        - {$ref: "#/components/parameters/Period"}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/players/{player}/around:
    parameters: [{$ref: "#/components/parameters/Board"}, {$ref: "#/components/parameters/Player"}]
    get:
      tags: [Leaderboards]
      operationId: getAround
      summary: Read a page centred on a player
      description: >-
        At either end of the ranking, the page is shifted to stay full.
      x-scope: "scores:read"
      parameters:
        - {$ref: "#/components/parameters/Period"}
        - {$ref: "#/components/parameters/Profiles"}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 5}}
      responses:
        "200": {$ref: "#/components/responses/ScorePage"}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/friends:
    parameters: [{$ref: "#/components/parameters/Board"}]
    post:
      tags: [Leaderboards]
      operationId: rankFriends
      summary: Rank some players among themselves
      x-scope: "scores:read"
      parameters:
        - {$ref: "#/components/parameters/Period"}
        - {$ref: "#/components/parameters/Profiles"}
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [players]
              properties:
                players: {type: array, maxItems: 1000, items: {type: string}, example: [amy, zed]}
      responses:
        "200":
          description: Their entries, best first.
          content:
            application/json:
              schema:
                allOf:
                  - {$ref: "#/components/schemas/Period"}
                  - type: object
                    required: [entries, missing]
                    properties:
                      entries:
                        type: array
                        items:
                          allOf:
                            - {$ref: "#/components/schemas/ScoreEntry"}
                            - {type: object, required: [friend_rank], properties: {friend_rank: {type: integer}}}
                      missing: {type: array, description: Those without a score., items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/rank:
    parameters: [{$ref: "#/components/parameters/Board"}]
    get:
      tags: [Leaderboards]
      operationId: getRank
      summary: Preview the rank of a score
      x-scope: "scores:read"
      parameters:
        - {$ref: "#/components/parameters/Period"}
        - {name: score, in: query, required: true, description: Column values are comma-separated., schema: {type: string, example: "120"}}
      responses:
        "200":
          description: The rank of a new player with this score. `total` excludes that player.
          content:
            application/json:
              schema:
                type: object
                required: [period, score, rank, position, total]
                properties:
                  period: {type: string}
                  score: {$ref: "#/components/schemas/Score"}
                  rank: {type: integer}
                  position: {type: integer}
                  total: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/watch:
    parameters: [{$ref: "#/components/parameters/Board"}]
    get:
      tags: [Leaderboards]
      operationId: watchBoard
      summary: Stream changes of the first page
      description: >-
        Server-sent events. Each message is the top page without cursors: at once, and then whenever it has changed,
        up to four times a second. An `end` event holds a problem, such as the board's deletion, and is the last.
      x-scope: "scores:read"
      parameters:
        - {$ref: "#/components/parameters/Period"}
        - {$ref: "#/components/parameters/Profiles"}
        - {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 10}}
      responses:
        "200":
          description: The stream.
          content:
            text/event-stream: {}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/periods:
    parameters: [{$ref: "#/components/parameters/Board"}]
    get:
      tags: [Leaderboards]
      operationId: listPeriods
      summary: List current periods, and past ones that hold scores
      x-scope: "scores:read"
      parameters:
        - {$ref: "#/components/parameters/ListSize"}
        - {$ref: "#/components/parameters/Cursor"}
      responses:
        "200":
          description: Grouped by kind, newest first.
          content:
            application/json:
              schema:
                type: object
                required: [periods, next_cursor]
                properties:
                  periods:
                    type: array
                    items:
                      allOf:
                        - {$ref: "#/components/schemas/Period"}
                        - {type: object, required: [kind], properties: {kind: {type: string, example: week}}}
                  next_cursor: {type: string, nullable: true}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/periods/{period}:
    parameters: [{$ref: "#/components/parameters/Board"}]
    delete:
      tags: [Leaderboards]
      operationId: deletePeriod
      summary: Delete all scores of one period
      description: >-
        An open period continues to accept posts.
      x-scope: admin
      parameters:
        - {name: period, in: path, required: true, schema: {type: string, example: 2026-W53}}
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/seasons:
    parameters: [{$ref: "#/components/parameters/Board"}]
    post:
      tags: [Leaderboards]
      operationId: startSeason
      summary: Close the season and start the next
      x-scope: admin
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                closing: {type: string, description: "409 unless this is the current season, so a retry is safe.", example: S1}
      responses:
        "201":
          description: The new season.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Period"}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/export:
    parameters: [{$ref: "#/components/parameters/Board"}]
    get:
      tags: [Leaderboards]
      operationId: exportPeriod
      summary: Download one period
      x-scope: "scores:read"
      parameters:
        - {$ref: "#/components/parameters/Period"}
        - {name: format, in: query, description: csv or jsonl., schema: {type: string, default: csv}}
      responses:
        "200":
          description: Every entry, best first.
          content:
            text/csv: {}
            application/jsonl: {}
        default: {$ref: "#/components/responses/Problem"}
  /leaderboards/{board}/import:
    parameters: [{$ref: "#/components/parameters/Board"}]
    post:
      tags: [Leaderboards]
      operationId: importPeriod
      summary: Import a file into one period
      description: >-
        CSV with the columns `player`, `score` (or the board's columns) and optionally `achieved_at` and `metadata`,
        or JSON lines with those fields; up to 64 MiB. Overwrites the players in the file, and is idempotent. If
        any line is invalid, the 400 names it and nothing is imported.
      x-scope: "scores:write"
      parameters:
        - {$ref: "#/components/parameters/Period"}
      requestBody:
        required: true
        content:
          text/csv:
            schema: {type: string, example: "player,score\namy,120\n"}
          application/jsonl: {}
      responses:
        "200":
          description: What was imported.
          content:
            application/json:
              schema:
                type: object
                required: [period, imported, banned]
                properties:
                  period: {type: string}
                  imported: {type: integer}
                  banned: {type: integer, description: Rows of banned players that were skipped in an open period.}
                  ignored_columns: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /players/{player}:
    parameters: [{$ref: "#/components/parameters/Player"}]
    get:
      tags: [Leaderboards]
      operationId: getPlayer
      summary: Get a player's profile and ban
      description: >-
        404 if there is neither.
      x-scope: "scores:read"
      responses:
        "200":
          description: The player.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PlayerAccount"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Leaderboards]
      operationId: updatePlayer
      summary: Set a player's profile, or ban them
      description: >-
        A field that is omitted is unchanged. A ban removes the player from all open periods and rejects their
        posts. Both reach every board, so this needs a token that is not restricted.
      x-scope: "scores:write"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/PlayerAccount"}
      responses:
        "200":
          description: The player.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/PlayerAccount"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Leaderboards]
      operationId: erasePlayer
      summary: Erase a player everywhere
      description: >-
        Removes scores and metadata from every period of every board, the profile, any ban and the replies stored
        for the player's request ids, and schedules a snapshot that clears them from the disk. An interrupted
        erasure is resumed. Needs a token that is not restricted. May be repeated.
      x-scope: "scores:write"
      responses:
        "204": {description: Done.}
        default: {$ref: "#/components/responses/Problem"}

  # Scripts and data
  /eval:
    post:
      tags: [Scripts and data]
      operationId: eval
      summary: Run a Lua script atomically
      description: >-
        `script` and `sha` need the `data` scope, or `admin` with `--store`. A script's error is a 400 that
        includes the line number; as in Redis, earlier writes are not rolled back. An unknown `sha` or `name` is a 404.
      x-scope: "scripts:run"
      parameters:
        - $ref: "#/components/parameters/Database"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/EvalRequest"}
      responses:
        "200":
          description: What the script returned.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/CommandResult"}
        default: {$ref: "#/components/responses/Problem"}
  /scripts:
    get:
      tags: [Scripts and data]
      operationId: listScripts
      summary: List the named scripts
      x-scope: admin
      responses:
        "200":
          description: Their names and hashes, in name order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ScriptList"}
        default: {$ref: "#/components/responses/Problem"}
  /scripts/{name}:
    parameters:
      - {name: name, in: path, required: true, description: "Up to 512 bytes.", schema: {type: string}}
    get:
      tags: [Scripts and data]
      operationId: getScript
      summary: Get a named script
      x-scope: admin
      responses:
        "200":
          description: The script.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/NamedScript"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Scripts and data]
      operationId: putScript
      summary: Store a script durably under a name
      description: >-
        A script that does not compile is a 400. Needs a token that is not restricted.
      x-scope: admin
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/NamedScript"}
      responses:
        "200":
          description: The script as stored.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/NamedScript"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Scripts and data]
      operationId: deleteScript
      summary: Delete a named script
      x-scope: admin
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}
  /keys:
    get:
      tags: [Scripts and data]
      operationId: listKeys
      summary: Page through keys
      description: >-
        As with SCAN, a key that exists throughout is returned at least once, and a page may be empty
        before the end.
      x-scope: data
      parameters:
        - $ref: "#/components/parameters/Database"
        - $ref: "#/components/parameters/Cursor"
        - {name: match, in: query, description: "A pattern such as `user:*`.", schema: {type: string}}
        - {name: type, in: query, description: "`string`, `list`, `set`, `hash` or `zset`.", schema: {type: string}}
        - {name: limit, in: query, description: Approximate number of keys to return., schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
      responses:
        "200":
          description: Some keys, in no order.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyPage"}
        default: {$ref: "#/components/responses/Problem"}
  /keys/{key}:
    parameters:
      - {name: key, in: path, required: true, description: "UTF-8 text, percent-encoded.", schema: {type: string}}
    get:
      tags: [Scripts and data]
      operationId: getKey
      summary: Get a key of any type
      x-scope: data
      parameters:
        - $ref: "#/components/parameters/Database"
        - $ref: "#/components/parameters/Cursor"
        - {name: limit, in: query, description: Approximate number of items to return. A string is returned in pages of 1 MiB., schema: {type: integer, minimum: 1, maximum: 10000, default: 1000}}
      responses:
        "200":
          description: The key, with a page of its value.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyDocument"}
        default: {$ref: "#/components/responses/Problem"}
    put:
      tags: [Scripts and data]
      operationId: putKey
      summary: Replace a key atomically
      x-scope: data
      parameters:
        - $ref: "#/components/parameters/Database"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/KeyDocument"}
      responses:
        "200":
          description: The key, without its value.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/KeyDocument"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      tags: [Scripts and data]
      operationId: deleteKey
      summary: Delete a key
      x-scope: data
      parameters:
        - $ref: "#/components/parameters/Database"
      responses:
        "204": {description: Deleted.}
        default: {$ref: "#/components/responses/Problem"}
  /redis:
    post:
      tags: [Scripts and data]
      operationId: runCommand
      summary: Run one Redis command
      description: >-
        The `/redis` routes implement Upstash's REST protocol. Blocking and connection commands are rejected.
        With `--store` they need `admin`, as do the `/keys` routes.
      x-scope: data
      parameters:
        - $ref: "#/components/parameters/Database"
        - $ref: "#/components/parameters/UpstashEncoding"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Command"}
      responses:
        "200": {$ref: "#/components/responses/CommandResult"}
        default: {$ref: "#/components/responses/CommandFailure"}
  /redis/pipeline:
    post:
      tags: [Scripts and data]
      operationId: runPipeline
      summary: Run commands in order
      x-scope: data
      parameters:
        - $ref: "#/components/parameters/Database"
        - $ref: "#/components/parameters/UpstashEncoding"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Commands"}
      responses:
        "200": {$ref: "#/components/responses/CommandResults"}
        default: {$ref: "#/components/responses/CommandFailure"}
  /redis/multi-exec:
    post:
      tags: [Scripts and data]
      operationId: runTransaction
      summary: Run commands atomically
      description: >-
        If one is rejected before the transaction starts, none runs.
      x-scope: data
      parameters:
        - $ref: "#/components/parameters/Database"
        - $ref: "#/components/parameters/UpstashEncoding"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Commands"}
      responses:
        "200": {$ref: "#/components/responses/CommandResults"}
        default: {$ref: "#/components/responses/CommandFailure"}
  /redis/{rest}:
    parameters:
      - {name: rest, in: path, required: true, description: "The command's name and arguments, each percent-encoded, joined by slashes.", schema: {type: string}}
    get:
      tags: [Scripts and data]
      operationId: readByPath
      summary: Run a command that only reads, given in the path
      x-scope: data
      parameters:
        - $ref: "#/components/parameters/Database"
        - $ref: "#/components/parameters/UpstashEncoding"
      responses:
        "200": {$ref: "#/components/responses/CommandResult"}
        default: {$ref: "#/components/responses/CommandFailure"}
    post:
      tags: [Scripts and data]
      operationId: runByPath
      summary: Run a command given in the path
      description: >-
        A body is the next argument, byte for byte. Query parameters other than `db` follow it, as in `?EX=60`.
      x-scope: data
      parameters:
        - $ref: "#/components/parameters/Database"
        - $ref: "#/components/parameters/UpstashEncoding"
      requestBody:
        content:
          "*/*": {}
      responses:
        "200": {$ref: "#/components/responses/CommandResult"}
        default: {$ref: "#/components/responses/CommandFailure"}

  # Operations
  /backup:
    get:
      tags: [Operations]
      operationId: getBackup
      summary: Download everything that the embedded store holds
      description: >-
        A point-in-time copy, created while the service runs, for `tollboard restore`. Needs a token that is
        not restricted. Returns 409 with `--store` or `--ephemeral`.
      x-scope: admin
      responses:
        "200":
          description: The backup.
          headers:
            Tollboard-Backup-Size:
              description: The length of the body in bytes.
              schema: {type: integer, format: int64}
          content:
            application/octet-stream:
              schema: {type: string, format: binary}
        default: {$ref: "#/components/responses/Problem"}
  /ui:
    get:
      tags: [Operations]
      operationId: getConsole
      summary: Open the console in a browser
      security: []
      responses:
        "200":
          description: The page. It prompts for a token if the service needs one.
          content:
            text/html: {}
        default: {$ref: "#/components/responses/Problem"}
  /ui/{rest}:
    get:
      tags: [Operations]
      operationId: getConsoleFile
      summary: Get one of the console's files
      security: []
      parameters:
        - {name: rest, in: path, required: true, schema: {type: string, example: style.css}}
      responses:
        "200":
          description: The file.
          content:
            "*/*": {}
        "302": {description: The page is at `/ui`.}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      tags: [Operations]
      operationId: getHealth
      summary: Check liveness
      security: []
      responses:
        "200":
          description: The process is running.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {type: string, enum: [ok]}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      tags: [Operations]
      operationId: getReadiness
      summary: Check readiness, which means that the data is loaded
      description: Stays 200 through a store outage, so that `on_store_error` can apply, and reports it in the body.
      security: []
      responses:
        "200":
          description: The service accepts requests.
          content:
            application/json:
              schema:
                type: object
                required: [status]
                properties:
                  status: {type: string, enum: [ok, degraded]}
                  problems: {type: array, items: {type: string}, description: Why the service is degraded.}
                  warnings: {type: array, items: {type: string}, description: Settings of the store that can lose data.}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      tags: [Operations]
      operationId: getSpecification
      summary: Get this document
      security: []
      responses:
        "200":
          description: The OpenAPI description.
          content:
            application/yaml: {}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      tags: [Operations]
      operationId: getMetrics
      summary: Get metrics for Prometheus
      x-scope: metrics
      responses:
        "200":
          description: Prometheus's text format.
          content:
            text/plain: {}
        default: {$ref: "#/components/responses/Problem"}
  /debug/pprof/{profile}:
    get:
      tags: [Operations]
      operationId: getProfile
      summary: Get a profile for `go tool pprof`
      description: Needs a token that is not restricted.
      x-scope: admin
      parameters:
        - name: profile
          in: path
          required: true
          description: "`profile` selects the CPU profile."
          schema: {type: string, enum: [profile, heap, allocs, goroutine, block, mutex, threadcreate, trace]}
        - {name: seconds, in: query, description: How long to record., schema: {type: integer}}
        - {name: debug, in: query, description: 1 or 2 returns text., schema: {type: integer}}
        - {name: gc, in: query, description: 1 collects garbage before a heap profile., schema: {type: integer}}
      responses:
        "200":
          description: The profile.
          content:
            application/octet-stream: {}
            text/plain: {}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}
    gatewayToken: {type: apiKey, in: header, name: Tollboard-Token}

  parameters:
    # Rate limits
    Policy: {name: policy, in: path, required: true, schema: {type: string}, example: api}
    LimitedKey: {name: key, in: path, required: true, description: Percent-encoded., schema: {type: string}, example: acme}
    Gateway: {name: gateway, in: path, required: true, description: A gateway of the config file., schema: {type: string}, example: edge}
    GatewaySuffix: {name: rest, in: path, required: true, description: "The client's path, including slashes.", schema: {type: string}}

    # Leaderboards
    Board: {name: board, in: path, required: true, schema: {type: string, example: arena}}
    Player: {name: player, in: path, required: true, description: UTF-8 text of up to 512 bytes., schema: {type: string, example: amy}}
    Period:
      name: period
      in: query
      description: >-
        A kind (`week` is the current one, `week-1` the one before) or an id (`2027-01-02`, `2026-W53`, `2027-01`, `S3`).
        The default is the board's first kind.
      schema: {type: string}
    Profiles: {name: profiles, in: query, description: Adds each player's profile., schema: {type: boolean}}

    # Scripts and data
    Database:
      {name: db, in: query, description: The database. A cluster has only 0., schema: {type: integer, minimum: 0, maximum: 15, default: 0}}
    UpstashEncoding:
      name: Upstash-Encoding
      in: header
      description: "`base64` encodes every string of a result, except a top-level `OK` status."
      schema: {type: string}

    # Shared
    Cursor: {name: cursor, in: query, description: A cursor from an earlier page., schema: {type: string}}
    ListSize: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    IdempotencyKey: {name: Idempotency-Key, in: header, description: An alternative to `request_id`., schema: {type: string}}

  headers:
    RateLimit:
      description: What remains of the most restrictive limit, and the seconds until it is fully replenished.
      schema: {type: string, example: '"api";r=99;t=60'}
    RateLimit-Policy:
      description: The most restrictive limit and its window in seconds. `default` names an inline limit.
      schema: {type: string, example: '"api";q=100;w=60'}
    Tollboard-Degraded:
      description: Present if the decision is `degraded`.
      schema: {type: string, enum: ["true"]}
    Retry-After:
      description: Seconds to wait, rounded up. Absent if the request can never be allowed.
      schema: {type: integer}

  responses:
    GatewayAllowed:
      description: Allowed. The body is empty.
      headers:
        RateLimit: {$ref: "#/components/headers/RateLimit"}
        RateLimit-Policy: {$ref: "#/components/headers/RateLimit-Policy"}
        Tollboard-Degraded: {$ref: "#/components/headers/Tollboard-Degraded"}
    Denied:
      description: Denied.
      headers:
        RateLimit: {$ref: "#/components/headers/RateLimit"}
        RateLimit-Policy: {$ref: "#/components/headers/RateLimit-Policy"}
        Tollboard-Degraded: {$ref: "#/components/headers/Tollboard-Degraded"}
        Retry-After: {$ref: "#/components/headers/Retry-After"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Decision"}
    NginxDenied:
      description: Denied by a limit, and nothing else. The body is empty.
      headers:
        RateLimit: {$ref: "#/components/headers/RateLimit"}
        RateLimit-Policy: {$ref: "#/components/headers/RateLimit-Policy"}
        Tollboard-Degraded: {$ref: "#/components/headers/Tollboard-Degraded"}
        Retry-After: {$ref: "#/components/headers/Retry-After"}
    Adjusted:
      description: Done. `allowed` reports whether a cost of 1 would now be allowed.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Decision"}
    ScorePage:
      description: The page.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/ScorePage"}
    CommandResult:
      description: The command's reply.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/CommandResult"}
    CommandResults:
      description: A result or an error for each.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/CommandResults"}
    CommandFailure:
      description: The statuses are those of a problem. A request that is rejected before its body is read gets a problem.
      content:
        application/json:
          schema: {type: object, required: [error], properties: {error: {type: string}}}
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Problem:
      description: |
        400 invalid request, 401 missing or unknown token, 403 forbidden, 404 not found, 405 method not allowed, 408 request timeout,
        409 conflict, 413 request too large, 431 headers too large, 500 internal error,
        503 store unavailable or, with `Retry-After`, buffer budget or connection limit exhausted, 507 memory or disk full.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    # Rate limits
    Limit:
      type: object
      properties:
        limit: {type: integer, format: int64, minimum: 1, description: "Up to 100,000 for sliding-window and concurrency, else 10^15."}
        window:
          description: A duration, or a calendar `day`, `week`, `month` or `year`.
          oneOf: [{type: string}, {type: number}]
        algorithm:
          type: string
          description: |
            `sliding-window`, `sliding-counter`, `token-bucket`, `fixed-window` or `concurrency`.
            The default is the first, or `fixed-window` for a calendar window.
        burst: {type: integer, format: int64, description: The capacity of a token-bucket. Defaults to `limit`.}
        timezone: {type: string, description: The IANA zone of a calendar window. Defaults to UTC.}
    Check:
      description: A key, with a `policy` or an inline limit.
      allOf:
        - $ref: "#/components/schemas/Limit"
        - type: object
          properties:
            key: {type: string, description: UTF-8 text of up to 512 bytes.}
            policy: {type: string}
            cost: {type: integer, format: int64, minimum: 0, description: "Defaults to 1. 0 tests whether 1 would be allowed, and charges nothing."}
    LimitRequest:
      description: One check, or a list in `checks`. A `cost` beside the list is that of each check without its own.
      allOf:
        - $ref: "#/components/schemas/Check"
        - type: object
          properties:
            checks: {type: array, minItems: 1, maxItems: 100, items: {$ref: "#/components/schemas/Check"}}
    LimitAdjustment:
      allOf:
        - $ref: "#/components/schemas/LimitRequest"
        - type: object
          properties:
            request_id: {type: string, description: "Repeated for the same key within 24 hours, applies once. With another body it is a 409."}
    LimitBatch:
      type: object
      required: [requests]
      properties:
        requests: {type: array, minItems: 1, maxItems: 1000, items: {$ref: "#/components/schemas/LimitRequest"}}
    LimitStatus:
      type: object
      required: [allowed, limit, remaining, reset_after_ms, retry_after_ms]
      properties:
        allowed: {type: boolean}
        limit: {type: integer, format: int64, nullable: true, description: Null for an unlimited key.}
        remaining: {type: integer, format: int64, minimum: 0, nullable: true}
        reset_after_ms: {type: integer, format: int64, description: When the quota is fully replenished.}
        retry_after_ms: {type: integer, format: int64, nullable: true, description: When this same request would be allowed. Null if never.}
        shadow: {type: boolean, description: The limit denies nothing.}
        unlimited: {type: boolean}
        blocked: {type: boolean}
        degraded: {type: boolean, description: "The result is not exact. The store failed and `on_store_error` decided, or limiter memory is full and the overflow table was used."}
    Decision:
      description: The values are those of the most restrictive limit.
      allOf:
        - $ref: "#/components/schemas/LimitStatus"
        - type: object
          properties:
            shadow_denied: {type: boolean, description: A shadow limit was exceeded.}
            lease: {type: string, description: The request's permits in its concurrency limits.}
            limits:
              type: array
              description: Each limit, if there are several.
              items:
                allOf:
                  - $ref: "#/components/schemas/LimitStatus"
                  - type: object
                    required: [key]
                    properties:
                      key: {type: string}
                      policy: {type: string}
                      window: {type: string}
      example: {allowed: true, limit: 100, remaining: 99, reset_after_ms: 60000, retry_after_ms: 0}
    LimitResults:
      type: object
      required: [results]
      properties:
        results:
          type: array
          items:
            oneOf:
              - $ref: "#/components/schemas/Decision"
              - type: object
                description: The store failed for this request.
                required: [allowed, error]
                properties:
                  allowed: {type: boolean, enum: [false]}
                  error: {$ref: "#/components/schemas/Problem"}
    LeaseRequest:
      type: object
      required: [lease]
      properties:
        lease: {type: string}
    LeaseReleased:
      type: object
      required: [released]
      properties:
        released: {type: boolean, description: False if it had already expired or been released.}
    LeaseRenewed:
      type: object
      required: [renewed, expires_after_ms]
      properties:
        renewed: {type: boolean, enum: [true]}
        expires_after_ms: {type: integer, format: int64}
    Policy:
      type: object
      required: [limits]
      properties:
        name: {type: string}
        limits: {type: array, minItems: 1, maxItems: 16, items: {$ref: "#/components/schemas/Limit"}}
        shadow: {type: boolean, description: "Count and report, but never deny."}
        durable: {type: boolean, description: Wait until each hit would survive a crash.}
        on_store_error: {type: string, description: "`local` (the default: each node counts alone), `allow` or `deny`."}
        read_only: {type: boolean, description: It comes from the config file. Ignored in a request.}
    PolicyList:
      type: object
      required: [policies]
      properties:
        policies: {type: array, items: {$ref: "#/components/schemas/Policy"}}
    Override:
      type: object
      description: Exactly one of `policy`, `limits`, `unlimited` and `blocked`.
      properties:
        key: {type: string, readOnly: true}
        policy: {type: string, description: "Another policy, such as a customer's plan, whose limits apply instead."}
        limits: {type: array, minItems: 1, maxItems: 16, items: {$ref: "#/components/schemas/Limit"}}
        unlimited: {type: boolean}
        blocked: {type: boolean}
        ttl: {$ref: "#/components/schemas/Duration"}
        expires_at: {type: string, format: date-time, readOnly: true}
    OverridePage:
      type: object
      required: [overrides, next_cursor]
      properties:
        overrides: {type: array, items: {$ref: "#/components/schemas/Override"}}
        next_cursor: {type: string, nullable: true}
    LimitStats:
      type: object
      required: [policies, most_limited]
      properties:
        policies:
          type: array
          items:
            type: object
            required: [policy, allowed, denied, shadow_denied, degraded]
            properties:
              policy: {type: string, description: "`default` for inline limits."}
              allowed: {type: integer, format: int64}
              denied: {type: integer, format: int64}
              shadow_denied: {type: integer, format: int64}
              degraded: {type: integer, format: int64}
        most_limited:
          type: array
          items:
            type: object
            required: [policy, key, denied, last_denied_at]
            properties:
              policy: {type: string}
              key: {type: string}
              denied: {type: integer, format: int64}
              last_denied_at: {type: string, format: date-time}
    EnvoyRequest:
      type: object
      description: envoy.service.ratelimit.v3.RateLimitRequest, in the JSON form of protobuf.
      required: [domain, descriptors]
      properties:
        domain: {type: string}
        hitsAddend: {type: integer}
        descriptors:
          type: array
          maxItems: 100
          items:
            type: object
            properties:
              entries:
                type: array
                items: {type: object, properties: {key: {type: string}, value: {type: string}}}
    EnvoyResponse:
      type: object
      description: envoy.service.ratelimit.v3.RateLimitResponse, in the JSON form of protobuf, which leaves zeros out.
      required: [overallCode, statuses]
      properties:
        overallCode: {type: string, enum: [OK, OVER_LIMIT]}
        statuses:
          type: array
          items:
            type: object
            properties:
              code: {type: string, enum: [OK, OVER_LIMIT]}
              currentLimit: {type: object, properties: {requestsPerUnit: {type: integer}, unit: {type: string}}}
              limitRemaining: {type: integer, format: int64}
              durationUntilReset: {type: string, example: 42s}

    # Leaderboards
    Decimal:
      description: An exact number. Send text where your JSON library would round it.
      oneOf: [{type: number}, {type: string}]
    Score:
      description: A number, or one for each of several columns.
      oneOf: [{$ref: "#/components/schemas/Decimal"}, {type: array, items: {$ref: "#/components/schemas/Decimal"}}]
      example: 120
    Board:
      type: object
      additionalProperties: false
      properties:
        name: {type: string, description: Set by the path.}
        created_at: {type: string, format: date-time, description: Set by the service.}
        columns:
          type: array
          maxItems: 5
          description: Later columns break ties in earlier ones. The default is one integer column, descending.
          items:
            type: object
            additionalProperties: false
            properties:
              name: {type: string}
              order: {type: string, description: "`desc` (higher is better) or `asc`.", default: desc}
              decimals: {type: integer, minimum: 0, maximum: 18, default: 0}
              min: {$ref: "#/components/schemas/Decimal"}
              max: {$ref: "#/components/schemas/Decimal"}
        order: {type: string, description: "The order of the only column, instead of `columns`."}
        decimals: {type: integer, description: "The decimals of the only column, instead of `columns`."}
        operator: {type: string, description: "`best`, `set` or `add`.", default: best}
        ranking: {type: string, description: "`competition` (1,1,3), `dense` (1,1,2) or `ordinal` (1,2,3).", default: competition}
        periods:
          type: array
          description: Any of `all`, `hour`, `day`, `week`, `month`, `year` and `season`. One post updates them all.
          items: {type: string}
          default: [all]
        timezone: {type: string, default: UTC}
        keep_periods: {type: integer, description: Past periods kept of each kind. Without it all are kept.}
      example: {operator: best, periods: [all, week], timezone: Asia/Tokyo, keep_periods: 12}
    ScorePost:
      type: object
      additionalProperties: false
      required: [player, score]
      properties:
        player: {type: string}
        score: {$ref: "#/components/schemas/Score"}
        metadata: {nullable: true, description: JSON of up to 2 KB. It changes only with the score.}
        request_id: {type: string, description: "Repeated within 24 hours, the post applies once and gets its first reply."}
        period: {type: string, description: Rejects the post unless this period is open.}
      example: {player: amy, score: 120}
    ScoreOutcome:
      type: object
      required: [score, rank, position, previous_rank, changed, total, period]
      properties:
        score: {$ref: "#/components/schemas/Score"}
        rank: {type: integer, example: 3}
        position: {type: integer, example: 4}
        previous_rank: {type: integer, nullable: true, example: 9}
        changed: {type: boolean}
        total: {type: integer, example: 812}
        period: {type: string, example: all}
    ScoreResult:
      allOf:
        - {$ref: "#/components/schemas/ScoreOutcome"}
        - type: object
          required: [player]
          properties:
            player: {type: string, example: amy}
            periods:
              type: array
              description: Each period's outcome, if the board has several. The top level is the first one's.
              items: {$ref: "#/components/schemas/ScoreOutcome"}
    ScoreEntry:
      type: object
      required: [player, score, rank, position, achieved_at, metadata]
      properties:
        player: {type: string, example: amy}
        score: {$ref: "#/components/schemas/Score"}
        rank: {type: integer, example: 3}
        position: {type: integer, description: "The ordinal: among equal scores, the earliest ranks first.", example: 4}
        achieved_at: {type: string, format: date-time}
        metadata: {nullable: true}
        profile: {type: object, description: "With `profiles=true`, if the player has one."}
    Period:
      type: object
      required: [period, starts_at, ends_at, closed, total]
      properties:
        period: {type: string, example: 2026-W53}
        starts_at: {type: string, format: date-time, nullable: true}
        ends_at: {type: string, format: date-time, nullable: true}
        closed: {type: boolean, description: A closed period rejects posts.}
        total: {type: integer, example: 812}
    ScorePage:
      allOf:
        - {$ref: "#/components/schemas/Period"}
        - type: object
          required: [entries, next_cursor, previous_cursor]
          properties:
            entries: {type: array, items: {$ref: "#/components/schemas/ScoreEntry"}}
            next_cursor: {type: string, nullable: true}
            previous_cursor: {type: string, nullable: true}
    PlayerAccount:
      type: object
      additionalProperties: false
      properties:
        profile: {type: object, nullable: true, description: Up to 2 KB. Null removes it., example: {name: Amy}}
        banned: {type: boolean}

    # Scripts and data
    Word:
      description: A byte string. A number or boolean is converted to its JSON text. Bytes that are not UTF-8 are base64-encoded in requests and responses.
      oneOf:
        - {type: string}
        - {type: number}
        - {type: boolean}
        - {type: object, required: [base64], additionalProperties: false, properties: {base64: {type: string, format: byte}}}
    Command:
      type: array
      minItems: 1
      items: {$ref: "#/components/schemas/Word"}
      example: [HSET, "user:42", name, Amy]
    Commands:
      type: array
      items: {$ref: "#/components/schemas/Command"}
      example: [[INCR, visits], [EXPIRE, visits, 60]]
    CommandResult:
      type: object
      additionalProperties: false
      minProperties: 1
      maxProperties: 1
      properties:
        result: {nullable: true, description: "Null, an integer, a byte string or an array of those, structured as in RESP2."}
        error: {type: string}
      example: {result: 1}
    CommandResults:
      type: array
      items: {$ref: "#/components/schemas/CommandResult"}
    EvalRequest:
      type: object
      description: Has exactly one of `script`, `sha` and `name`.
      additionalProperties: false
      properties:
        script: {type: string, description: Lua source.}
        sha: {type: string, description: The SHA-1 of a script in the store's cache.}
        name: {type: string, description: A script stored under `/scripts`.}
        keys: {type: array, items: {$ref: "#/components/schemas/Word"}}
        args: {type: array, items: {$ref: "#/components/schemas/Word"}}
      example: {script: "return redis.call('incr', KEYS[1])", keys: [visits]}
    NamedScript:
      type: object
      required: [script]
      additionalProperties: false
      properties:
        name: {type: string, description: Ignored in a request.}
        sha: {type: string, description: Ignored in a request.}
        script: {type: string}
      example: {script: "return redis.call('incrby', KEYS[1], ARGV[1])"}
    ScriptList:
      type: object
      required: [scripts]
      properties:
        scripts:
          type: array
          items: {type: object, required: [name, sha], properties: {name: {type: string}, sha: {type: string}}}
    KeyPage:
      type: object
      required: [keys, next_cursor]
      properties:
        keys: {type: array, items: {$ref: "#/components/schemas/Word"}}
        next_cursor: {type: string, nullable: true}
    KeyDocument:
      type: object
      required: [type]
      additionalProperties: false
      properties:
        key: {type: string, description: Ignored in a request.}
        type: {type: string, description: "`string`, `list`, `set`, `hash` or `zset`."}
        value:
          description: >-
            A byte string for a string; an array of byte strings for a list or set; an object or `[field, value]` pairs for a hash;
            `{"member", "score"}` entries for a zset, or in a request an object from member to score.
        ttl_ms: {type: integer, format: int64, nullable: true, description: Null for a key without an expiry time.}
        encoding: {type: string, description: As OBJECT ENCODING. Ignored in a request.}
        length: {type: integer, format: int64, description: The length of the entire value in items or bytes. Ignored in a request.}
        next_cursor: {type: string, nullable: true, description: Set when the value has more pages.}
      example: {type: hash, value: {name: Amy}, ttl_ms: 60000}

    # Shared
    Duration:
      description: Text such as `500ms`, `10s`, `1m`, `2h` or `7d`, or a number of seconds.
      oneOf: [{type: string}, {type: number}]
      example: 1m
    Problem:
      type: object
      required: [title, status, code, detail]
      properties:
        title: {type: string, example: Bad Request}
        status: {type: integer, example: 400}
        code:
          type: string
          description: Identifies the cause. A released code never changes, but new ones may be added.
          example: invalid_request
          enum:
            - account_not_found
            - backup_unsupported
            - board_changed
            - board_not_found
            - body_too_large
            - buffer_budget_exhausted
            - buffer_budget_too_small
            - command_failed
            - command_not_permitted
            - console_file_not_found
            - disk_full
            - gateway_misconfigured
            - gateway_not_found
            - headers_too_large
            - host_not_allowed
            - import_interrupted
            - incompatible_definition
            - internal_error
            - invalid_request
            - invalid_token
            - key_not_found
            - key_type_changed
            - lease_not_found
            - memory_full
            - method_not_allowed
            - missing_scope
            - missing_token
            - origin_not_allowed
            - override_not_found
            - period_closed
            - period_not_found
            - player_banned
            - policy_not_found
            - policy_read_only
            - request_id_reused
            - request_timeout
            - reserved_key
            - revision_conflict
            - route_not_found
            - score_not_found
            - script_not_found
            - season_mismatch
            - seasons_disabled
            - store_ephemeral
            - store_unavailable
            - token_restricted
            - too_many_connections
            - unsupported_key_type
            - untrusted_peer
        detail: {type: string, description: "Names the field, the bound and the value received. Its wording may change.", example: "key: is required"}
