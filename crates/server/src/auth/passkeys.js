// The passkey ceremonies, for any form with a `data-passkey` attribute:
//
//   sign-in  signs in, then goes to `data-next`
//   enrol    enrols a passkey named by the form's `label` field, then reloads
//   approve  signs `data-about` and `data-digest`, then submits with a `passkey` field
//
// A failure is written into the form's `[data-passkey-error]` element.
"use strict";
(() => {
  const bytes = (text) =>
    Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
  const text = (buffer) =>
    btoa(String.fromCharCode(...new Uint8Array(buffer)))
      .replaceAll("+", "-")
      .replaceAll("/", "_")
      .replaceAll("=", "");
  const credentials = (ids) => ids.map((id) => ({ type: "public-key", id: bytes(id) }));

  async function post(path, body) {
    const response = await fetch(`/auth/passkeys/${path}`, {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(body),
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.detail);
    return answer;
  }

  async function begin(purpose) {
    const asked = await post("challenge", purpose);
    if (asked.origin !== location.origin) {
      throw new Error(`passkeys work only at ${asked.origin}; open this page there`);
    }
    return asked;
  }

  async function assertion(purpose) {
    const asked = await begin(purpose);
    const { rawId, response } = await navigator.credentials.get({
      publicKey: {
        challenge: bytes(asked.challenge),
        rpId: asked.rpId,
        allowCredentials: credentials(asked.credentials),
        userVerification: "required",
      },
    });
    return {
      nonce: asked.nonce,
      credential: text(rawId),
      userHandle: response.userHandle && text(response.userHandle),
      clientData: text(response.clientDataJSON),
      authenticatorData: text(response.authenticatorData),
      signature: text(response.signature),
    };
  }

  const ceremonies = {
    async "sign-in"(form) {
      const signed = await assertion({ purpose: "sign_in" });
      const { next } = await post("sign-in", { assertion: signed, next: form.dataset.next });
      location.assign(next);
    },

    async enrol(form) {
      const asked = await begin({ purpose: "enrol" });
      const { rawId, response } = await navigator.credentials.create({
        publicKey: {
          challenge: bytes(asked.challenge),
          rp: { id: asked.rpId, name: "Ambit" },
          user: { id: bytes(asked.userHandle), name: asked.userName, displayName: asked.userName },
          pubKeyCredParams: [-7, -8, -257].map((alg) => ({ type: "public-key", alg })),
          excludeCredentials: credentials(asked.credentials),
          authenticatorSelection: { residentKey: "required", userVerification: "required" },
          attestation: "none",
        },
      });
      await post("enrol", {
        label: form.elements.label?.value ?? "",
        nonce: asked.nonce,
        credential: text(rawId),
        clientData: text(response.clientDataJSON),
        authenticatorData: text(response.getAuthenticatorData()),
        publicKey: text(response.getPublicKey()),
        algorithm: response.getPublicKeyAlgorithm(),
      });
      location.reload();
    },

    async approve(form, submitter) {
      const { about, digest } = form.dataset;
      const signed = await assertion({ purpose: "approve", about, digest });
      const field = form.elements.passkey ?? form.appendChild(document.createElement("input"));
      Object.assign(field, { type: "hidden", name: "passkey", value: JSON.stringify(signed) });
      ready.add(form);
      form.requestSubmit(submitter);
      ready.delete(form);
    },
  };

  const ready = new WeakSet();

  function explain(error) {
    if (!window.PublicKeyCredential) return "This browser cannot use passkeys here.";
    if (error.name === "NotAllowedError") return "The passkey was not confirmed. Nothing was done.";
    if (error.name === "InvalidStateError") return "This device is enrolled already.";
    return error.message.replace(/^./, (first) => first.toUpperCase()).replace(/\.?$/, ".");
  }

  // While capturing, so that no other handler sends the form before it is signed.
  document.addEventListener(
    "submit",
    async (event) => {
      const form = event.target;
      const ceremony = ceremonies[form.dataset.passkey];
      if (!ceremony || ready.has(form)) return;
      event.preventDefault();
      event.stopImmediatePropagation();
      if (form.ariaBusy === "true") return;
      const place = form.querySelector("[data-passkey-error]") ?? {};
      Object.assign(place, { textContent: "", hidden: true });
      form.ariaBusy = "true";
      try {
        await ceremony(form, event.submitter);
      } catch (error) {
        Object.assign(place, { textContent: explain(error), hidden: false });
      } finally {
        form.ariaBusy = null;
      }
    },
    true,
  );
})();
