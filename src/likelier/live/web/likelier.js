// An OpenFeature web provider that tells the service what each visitor was shown, and tracks events.
//
//   const flags = provider(OFREPWebProvider, { baseUrl, token });
//   await OpenFeature.setProviderAndWait(flags, { targetingKey: userId });

const RETRIES = [500, 2000, 8000]; // milliseconds

export function provider(OFREPWebProvider, { baseUrl, token, ...options }) {
  const authorization = ["Authorization", `Bearer ${token}`];
  const unsent = new Map(); // what was shown, until the service has it
  const reported = new Set();

  // Each call repeats what is unsent, so that no event arrives before its unit's enrolment.
  async function report(events = []) {
    const sending = [...unsent];
    const body = JSON.stringify({ shown: sending.map(([, shown]) => shown), events });
    const request = { method: "POST", headers: [authorization], body, keepalive: true };
    for (const wait of RETRIES) {
      const reply = await fetch(`${baseUrl}/api/report`, request).catch(() => null);
      if (reply?.status < 500) {
        if (!reply.ok) return console.error("likelier:", await reply.text());
        return sending.forEach(([name]) => unsent.delete(name));
      }
      await new Promise((resume) => setTimeout(resume, wait));
    }
  }

  // A draw that was shown stands until the service has it, though newer flags may draw another.
  function settled(name, flag) {
    const { period, enrolled } = flag.flagMetadata ?? {};
    try {
      if (enrolled) localStorage.removeItem(name);
      if (enrolled || !period) return flag;
      localStorage[name] ??= JSON.stringify(flag);
      return JSON.parse(localStorage[name]);
    } catch {
      return flag; // storage is blocked or full
    }
  }

  class Provider extends OFREPWebProvider {
    resolveBooleanEvaluation = this.#shown;
    resolveStringEvaluation = this.#shown;
    resolveNumberEvaluation = this.#shown;
    resolveObjectEvaluation = this.#shown;

    track(metric, { targetingKey: unit }, { value, id } = {}) {
      id ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
      report([{ unit, metric, value, id }]);
    }

    #shown(key, fallback, context) {
      const served = this.flagCache[key];
      const resolved = super.resolveStringEvaluation(key, fallback, context);
      // Where the variants' types differ, the fallback is what one of them looks like.
      if (!served || (resolved.errorCode && !served.metadata.mixed)) return resolved;
      const before = unsent.size;
      const flag = this.#noted(key, context);
      if (unsent.size > before) report();
      if (flag.variant === served.variant) return resolved;
      return typeof flag.value === typeof fallback ? flag : { value: fallback, reason: "DEFAULT" };
    }

    // To be shown a flag is to be shown those that it requires, such as a holdout.
    #noted(experiment, context) {
      const { targetingKey: unit, ...attributes } = context;
      const { value, variant, reason, metadata } = this.flagCache[experiment];
      for (const required of metadata.requires?.split(",") ?? []) this.#noted(required, context);
      const name = `likelier ${JSON.stringify([baseUrl, experiment, unit])}`;
      const flag = settled(name, { value, variant, reason, flagMetadata: metadata });
      if (metadata.period && !metadata.enrolled && !reported.has(name)) {
        const { period } = flag.flagMetadata;
        reported.add(name);
        unsent.set(name, { experiment, unit, period, variant: flag.variant, attributes });
      }
      return flag;
    }
  }

  // With the flags of its last visit first, a page would show a stopped variant once more.
  const defaults = { cacheMode: "network-first", timeoutMs: 2000, headers: [authorization] };
  return new Provider({ baseUrl, ...defaults, ...options });
}
