openapi: 3.0.3
info:
  title: Ringway admin API
  version: "1"
  description: >
    Served on the admin port and on the control socket; api.md gives the access rules. Names in paths are
    percent-encoded, times are Unix seconds, and shares run from 0 to 1. A body is JSON of at most 1 MiB.
paths:
  /api/v1/status:
    get:
      operationId: getStatus
      summary: The listeners, pools, backends and recent changes
      parameters:
        - {name: pool, in: query, description: Only this pool, schema: {type: string}}
      responses:
        "200":
          description: The status
          content: {application/json: {schema: {$ref: "#/components/schemas/Status"}}}
        "404": {$ref: "#/components/responses/Unknown"}
        "431": {$ref: "#/components/responses/HeadTooLarge"}
        "503": {$ref: "#/components/responses/Starting"}
  /api/v1/pools/{pool}/ring:
    get:
      operationId: getRing
      summary: Who serves each of 720 fixed sample keys
      parameters: [{$ref: "#/components/parameters/Pool"}]
      responses:
        "200":
          description: The sample
          content: {application/json: {schema: {$ref: "#/components/schemas/Ring"}}}
        "404": {$ref: "#/components/responses/Unknown"}
        "431": {$ref: "#/components/responses/HeadTooLarge"}
        "503": {$ref: "#/components/responses/Starting"}
  /api/v1/pools/{pool}/hot-keys:
    get:
      operationId: getHotKeys
      summary: The heaviest keys; on the control socket only
      parameters: [{$ref: "#/components/parameters/Pool"}]
      responses:
        "200":
          description: The heaviest first
          content: {application/json: {schema: {$ref: "#/components/schemas/HotKeys"}}}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/Unknown"}
        "431": {$ref: "#/components/responses/HeadTooLarge"}
        "503": {$ref: "#/components/responses/Starting"}
  /api/v1/pools/{pool}/explain:
    post:
      operationId: explain
      summary: Where keys go now; on the control socket only
      parameters: [{$ref: "#/components/parameters/Pool"}]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ExplainRequest"}}}
      responses:
        "200":
          description: One for each key, in order
          content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Explanation"}}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/Unknown"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "431": {$ref: "#/components/responses/HeadTooLarge"}
        "503": {$ref: "#/components/responses/Starting"}
  /api/v1/pools/{pool}/backends/{backend}/state:
    put:
      operationId: setState
      summary: Set a backend's state, over the file's
      security: [{}, {token: []}]
      parameters:
        - {$ref: "#/components/parameters/Pool"}
        - {name: backend, in: path, required: true, schema: {type: string}}
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/StateRequest"}}}
      responses:
        "200":
          description: Every worker follows the state
          content: {application/json: {schema: {$ref: "#/components/schemas/StateResult"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/Unknown"}
        "409": {$ref: "#/components/responses/Upgrading"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "431": {$ref: "#/components/responses/HeadTooLarge"}
        "500": {$ref: "#/components/responses/NotSaved"}
        "503": {$ref: "#/components/responses/Starting"}
  /api/v1/reload:
    post:
      operationId: reload
      summary: Apply the configuration file
      security: [{}, {token: []}]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/ReloadRequest"}}}
      responses:
        "200":
          description: Every worker follows the file
          content: {application/json: {schema: {$ref: "#/components/schemas/ReloadResult"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409":
          description: Refused for the problems given; nothing changed
          content: {application/json: {schema: {$ref: "#/components/schemas/ReloadResult"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "431": {$ref: "#/components/responses/HeadTooLarge"}
  /api/v1/upgrade:
    post:
      operationId: upgrade
      summary: Replace the process with the installed binary
      security: [{}, {token: []}]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/ReloadRequest"}}}
      responses:
        "200":
          description: The new process serves
          content: {application/json: {schema: {$ref: "#/components/schemas/ReloadResult"}}}
        "400": {$ref: "#/components/responses/Malformed"}
        "401": {$ref: "#/components/responses/Unauthorized"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409":
          description: Failed for the problems given; the old process carries on
          content: {application/json: {schema: {$ref: "#/components/schemas/ReloadResult"}}}
        "413": {$ref: "#/components/responses/TooLarge"}
        "431": {$ref: "#/components/responses/HeadTooLarge"}
components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: From admin.token_file. The control socket needs none}
  parameters:
    Pool: {name: pool, in: path, required: true, schema: {type: string}}
  responses:
    Malformed:
      description: The body is not JSON of the right form
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unauthorized:
      description: The token is missing or wrong
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Forbidden:
      description: Not served on this port, or not to a web page
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Unknown:
      description: No such pool or backend; the text lists near matches
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    TooLarge:
      description: The body, or the answer that it asks for, is over the limit
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    HeadTooLarge:
      description: The request's head is too large
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    NotSaved:
      description: The state could not be saved, so it was not set
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Starting:
      description: The proxy has no pools yet
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
    Upgrading:
      description: An upgrade is under way
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}
  schemas:
    State: {type: string, enum: [active, drain, disabled]}
    Error:
      type: object
      additionalProperties: false
      required: [error]
      properties:
        error: {type: string}
    Status:
      type: object
      additionalProperties: false
      required: [version, pid, started, now, workers, phase, last_reload, listeners, old_processes, pools]
      properties:
        version: {type: string}
        pid: {type: integer}
        started: {type: number}
        now: {type: number}
        workers: {type: integer, minimum: 0}
        phase: {type: string, enum: [starting, serving, stopping]}
        last_reload:
          type: object
          additionalProperties: false
          required: [ok, success_time]
          properties:
            ok: {type: boolean}
            success_time: {type: number, description: Of start-up at first; 0 until then}
        listeners: {type: array, items: {$ref: "#/components/schemas/Listener"}}
        old_processes:
          type: array
          description: Replaced by an upgrade, and still finishing. Their work counts in each `active` here
          items:
            type: object
            additionalProperties: false
            required: [pid, version, active]
            properties:
              pid: {type: integer}
              version: {type: string}
              active: {type: integer, minimum: 0, description: Open client connections}
        pools: {type: array, items: {$ref: "#/components/schemas/Pool"}}
    Listener:
      type: object
      additionalProperties: false
      required: [name, listen, protocol, active]
      properties:
        name: {type: string}
        listen: {type: string}
        protocol: {type: string, enum: [http, tcp, udp]}
        active: {type: integer, minimum: 0, description: Open client connections}
    Pool:
      type: object
      additionalProperties: false
      required: [name, key, algorithm, strict, fingerprint, live_fingerprint, backends, changes]
      properties:
        name: {type: string}
        key: {type: array, items: {type: string}}
        algorithm: {type: string, enum: [ring, modulo, nginx, haproxy, envoy, ketama, tokens, maglev, rendezvous]}
        strict: {type: boolean}
        fingerprint: {type: string}
        live_fingerprint: {type: string}
        backends: {type: array, items: {$ref: "#/components/schemas/Backend"}}
        changes: {type: array, maxItems: 100, description: Newest first, items: {$ref: "#/components/schemas/Change"}}
    Backend:
      type: object
      additionalProperties: false
      required: [name, address, weight, up, cause, state, state_by, standby, share, active, queued, served, errors,
                 misplaced, ramp, drain]
      properties:
        name: {type: string}
        address: {type: string}
        weight: {type: number}
        up: {type: boolean}
        cause: {type: string, nullable: true, description: Why it is down}
        state: {$ref: "#/components/schemas/State"}
        state_by: {type: string, enum: [file, command]}
        standby: {type: boolean, description: It waits behind a better SRV priority}
        share: {type: number, minimum: 0, maximum: 1, description: Of the keys that it holds now}
        active: {type: integer, minimum: 0, description: Requests and connections in flight}
        queued: {type: integer, minimum: 0}
        served: {type: integer, minimum: 0, description: Requests answered and TCP connections accepted}
        errors: {type: integer, minimum: 0}
        misplaced: {type: integer, minimum: 0, description: Open tunnels whose keys belong elsewhere}
        ramp: {type: number, nullable: true, minimum: 0, maximum: 1, description: The progress of its slow start}
        drain:
          type: object
          nullable: true
          description: Null while it is active
          additionalProperties: false
          required: [complete, quiet_left]
          properties:
            complete: {type: boolean}
            quiet_left: {type: number, minimum: 0, description: Seconds that must still pass with no pinned request}
    Change:
      type: object
      additionalProperties: false
      required: [time, cause, changes, moved]
      properties:
        time: {type: number}
        cause: {type: string, enum: [reload, health, dns, admin, ramp]}
        changes: {type: array, items: {type: string}}
        moved: {type: number, nullable: true, minimum: 0, maximum: 1, description: Null for a pool that is new or removed}
    Ring:
      type: object
      additionalProperties: false
      required: [slots, backends]
      properties:
        slots:
          type: array
          minItems: 720
          maxItems: 720
          items: {type: integer, minimum: -1, description: An index in backends; -1 for none}
        backends: {type: array, items: {type: string}}
    HotKeys:
      type: object
      additionalProperties: false
      required: [keys]
      properties:
        keys: {type: array, maxItems: 20, items: {$ref: "#/components/schemas/HotKey"}}
    HotKey:
      type: object
      oneOf: [{required: [key]}, {required: [digest]}]
      additionalProperties: false
      required: [source, share, backend]
      properties:
        source: {type: string}
        key: {type: string}
        digest: {type: string, pattern: "^[0-9a-f]{16}$", description: In place of a key that may be a credential}
        share: {type: number, minimum: 0, maximum: 1, description: Of recent keyed traffic; a lower bound}
        backend: {type: string, nullable: true}
    ExplainRequest:
      type: object
      additionalProperties: false
      required: [keys]
      properties:
        keys: {type: array, items: {type: string}}
        successors: {type: integer, minimum: 0, maximum: 100, default: 8}
        text: {type: boolean, default: false, description: Read no key as an address or a host name}
    Explanation:
      type: object
      additionalProperties: false
      required: [key, owner, successors]
      properties:
        key: {type: string}
        owner: {type: string, nullable: true, description: Where it goes now}
        successors: {type: array, items: {type: string}}
        configured_owner: {type: string, description: If it goes elsewhere}
        reason: {type: string, enum: [down, drain, retry, spill, ramp, reshuffle, random]}
        digest: {type: string, pattern: "^[0-9a-f]{16}$", description: As among the hot keys}
    StateRequest:
      type: object
      additionalProperties: false
      required: [state]
      properties:
        state: {$ref: "#/components/schemas/State"}
    StateResult:
      type: object
      additionalProperties: false
      required: [state, moved]
      properties:
        state: {$ref: "#/components/schemas/State"}
        moved: {type: number, minimum: 0, maximum: 1, description: The share of unpinned keys that moved}
    ReloadRequest:
      type: object
      additionalProperties: false
      properties:
        force: {type: boolean, default: false, description: Go past max_moved}
    ReloadResult:
      type: object
      additionalProperties: false
      required: [ok, problems, changes, pools]
      properties:
        ok: {type: boolean}
        problems: {type: array, items: {type: string}}
        changes: {type: array, description: Other than to pools, items: {type: string}}
        pools: {type: object, additionalProperties: {$ref: "#/components/schemas/PoolResult"}}
    PoolResult:
      type: object
      additionalProperties: false
      required: [changes, moved]
      properties:
        changes: {type: array, items: {type: string}}
        moved: {type: number, nullable: true, minimum: 0, maximum: 1, description: Null for a pool that is new or removed}
