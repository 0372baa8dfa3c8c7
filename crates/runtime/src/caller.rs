//! Who is asking: turning a credential into a caller, and what every operation checks.

use std::sync::Arc;

use ambit_core::{
    Actor, CallId, Digest, Name, Role, SessionId, Span, Time, Via,
    admit::{self, Principal, Refusal, Token},
    call::GRACE,
    event::Sealed,
    near,
    packet::Packet,
    policy::Policy,
};

use crate::{
    Code, Error, Result, Runtime,
    api::Me,
    folder::{self, HOST_PREFIX},
    sessions::Presented,
    tenant::{Snapshot, Tenant},
    tokens,
};

const MAX_REASON_BYTES: usize = 8 << 10;
/// A dead token's holder must not be able to fill the ledger.
const RECORD_DEAD_TOKEN_EVERY: Span = Span::minutes(1);

/// Made only by checking a credential.
#[derive(Clone)]
pub struct Caller {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) tenant: Arc<Tenant>,
    actor: Actor,
    via: Via,
    /// For a session on a task.
    packet: Option<Arc<Packet>>,
    pub(crate) presented: Option<Presented>,
    /// Not yet verified. It is for the approval that this caller makes.
    pub(crate) passkey: Option<Arc<crate::api::PasskeyAnswer>>,
    /// The policy when the caller was identified.
    first_policy: Arc<Policy>,
}

fn stranger() -> Error {
    Error::new(Code::Unauthenticated, "the token is not one that this Ambit issued")
}

impl Runtime {
    /// Checks the credential against the store.
    pub async fn identify(self: &Arc<Self>, bearer: &str) -> Result<Caller> {
        let caller = self.identify_cached(bearer).await?;
        caller.confirm().await?;
        Ok(caller)
    }

    /// For calls and stops, which must be quick. Admit checks the token again.
    pub async fn identify_cached(self: &Arc<Self>, bearer: &str) -> Result<Caller> {
        if let Some(credential) = bearer.strip_prefix(HOST_PREFIX) {
            return self.identify_host(credential).await;
        }
        if crate::people::is_jwt(bearer) {
            return self.identify_jwt(bearer).await;
        }
        if let Some((tenant, session, hash)) = tokens::read_session(bearer) {
            return self.identify_session(tenant, session, hash).await;
        }
        self.identify_token(tokens::PREFIX, bearer).await
    }

    pub(crate) async fn identify_token(
        self: &Arc<Self>,
        prefix: &str,
        text: &str,
    ) -> Result<Caller> {
        let (tenant, id, hash) = tokens::read(prefix, text).ok_or_else(stranger)?;
        let tenant =
            self.known_tenant(tenant).filter(|tenant| tenant.is_served()).ok_or_else(stranger)?;
        let cached = tenant.tokens.read().get(&id).map(|(token, _)| token.clone());
        let token = match cached {
            Some(token) => token,
            None => {
                tenant.read(move |records| records.rows.token(id)).await?.ok_or_else(stranger)?
            }
        };
        if token.hash != hash {
            return Err(stranger());
        }
        let caller = self.caller(tenant, token.holder.clone(), Via::Token(id))?;
        caller.accept(token).await?;
        Ok(caller)
    }

    /// The token outlasts its session for as long as a hold can, to hear how that ends.
    async fn identify_session(
        self: &Arc<Self>,
        tenant: &str,
        id: SessionId,
        hash: Digest,
    ) -> Result<Caller> {
        let tenant =
            self.known_tenant(tenant).filter(|tenant| tenant.is_served()).ok_or_else(stranger)?;
        let seat = tenant.seat_for(id, hash).await?.ok_or_else(stranger)?;
        let caller =
            self.caller(tenant, Actor::Agent(seat.packet.agent.clone()), Via::Session(id))?;
        if crate::now() >= seat.expires_at + caller.first_policy.holds.expire_after + GRACE {
            return Err(Refusal::Revoked.into());
        }
        Ok(Caller { packet: Some(seat.packet), presented: Some(Presented(id, hash)), ..caller })
    }

    async fn identify_host(self: &Arc<Self>, credential: &str) -> Result<Caller> {
        let foreign = || Error::new(Code::Unauthenticated, "that data folder is not this server's");
        let (tenant, name) =
            folder::read_host_credential(&self.fleet_vault, credential).ok_or_else(foreign)?;
        let mut served = self.known_tenants();
        served.retain(|tenant| tenant.is_served());
        let names: Vec<_> = served.iter().map(|tenant| tenant.name.clone()).collect();
        served.retain(|served| tenant.as_deref().is_none_or(|name| *served.name == *name));
        let (Some(chosen), true) = (served.pop(), served.is_empty()) else {
            return Err(Error::invalid(match tenant {
                _ if names.is_empty() => "there is no tenant yet; run `ambit serve` first".into(),
                Some(name) => format!("the tenant {}", near::not_one_of(&name, &names)),
                None => format!("name a tenant with --tenant: {}", names.join(", ")),
            }));
        };
        let policy = &chosen.snapshot()?.policy.clone();
        let people: Vec<_> = policy.config.people.keys().collect();
        let actor = match (name, people.as_slice()) {
            (Some(name), _) => policy.actor(&name).ok_or_else(|| no_such_caller(&name, policy))?,
            (None, [only]) => Actor::Person((*only).clone()),
            (None, _) => Actor::Host,
        };
        self.caller(chosen, actor, Via::Host)
    }

    pub(crate) fn caller(
        self: &Arc<Self>,
        tenant: Arc<Tenant>,
        actor: Actor,
        via: Via,
    ) -> Result<Caller> {
        if !cfg!(feature = "ai") && actor.agent().is_some() {
            return Err(Error::new(Code::Unauthenticated, "this build of Ambit serves no agents"));
        }
        let first_policy = Arc::clone(&tenant.snapshot()?.policy);
        Ok(Caller {
            runtime: Arc::clone(self),
            tenant,
            actor,
            via,
            packet: None,
            presented: None,
            passkey: None,
            first_policy,
        })
    }
}

pub(crate) fn no_such_caller(name: &str, policy: &Policy) -> Error {
    let hint = near::hint(name, policy.caller_names());
    Error::new(Code::NotFound, format!("the policy has no person, service or agent `{name}`{hint}"))
}

impl Caller {
    pub fn actor(&self) -> &Actor {
        &self.actor
    }

    pub fn packet(&self) -> Option<&Packet> {
        self.packet.as_deref()
    }

    pub(crate) fn shared_packet(&self) -> Option<Arc<Packet>> {
        self.packet.clone()
    }

    /// For judging, and looking up facts for, someone else's call or session on this caller's credential.
    pub(crate) fn acting_for(&self, actor: Actor, packet: Option<Arc<Packet>>) -> Self {
        Self { actor, packet, ..self.clone() }
    }

    pub fn tenant_name(&self) -> &Name {
        &self.tenant.name
    }

    /// Where people reach the server, with no `/` at the end.
    pub fn public_url(&self) -> &str {
        self.runtime.public_url()
    }

    pub fn policy(&self) -> Arc<Policy> {
        self.tenant
            .snapshot()
            .map_or_else(|_| Arc::clone(&self.first_policy), |now| Arc::clone(&now.policy))
    }

    pub fn me(&self) -> Me {
        let roles = self.policy().roles(&self.actor).to_vec();
        Me {
            tenant: self.tenant.name.clone(),
            actor: self.actor.clone(),
            via: self.via,
            roles,
            public_url: self.public_url().into(),
        }
    }

    /// Checks the token against the store, and brings this node's policy up to date.
    pub async fn confirm(&self) -> Result<()> {
        let (via, presented) = (self.via, self.presented);
        let (token, is_replaced, head) = (self.tenant)
            .read(move |records| {
                let token = if let Via::Token(id) = via { records.rows.token(id)? } else { None };
                let is_replaced = match presented {
                    Some(Presented(id, hash)) => {
                        records.rows.task_session(id)?.is_none_or(|session| session.token != hash)
                    }
                    None => false,
                };
                Ok((token, is_replaced, records.rows.head()?))
            })
            .await?;
        self.tenant.catch_up(head.map_or(0, |head| head.policy_version)).await?;
        if self.actor.agent().is_none() {
            self.tenant.follow_directory().await?;
        }
        match (via, token) {
            _ if is_replaced => Err(Refusal::Revoked.into()),
            (Via::Host | Via::Session(_), _) => Ok(()),
            (Via::Token(_), Some(token)) => self.accept(token).await,
            (Via::Token(_), None) => Err(stranger()),
        }
    }

    /// Remembers the token, and refuses it if it is dead.
    pub(crate) async fn accept(&self, token: Token) -> Result<()> {
        let now = crate::now();
        let is_known =
            || self.tenant.tokens.read().get(&token.id).is_some_and(|(known, _)| *known == token);
        if token.is_live(now) && is_known() {
            return Ok(());
        }
        let due = {
            let mut tokens = self.tenant.tokens.write();
            let (known, recorded_at) = tokens.entry(token.id).or_insert((token.clone(), Time(0)));
            known.revoked |= token.revoked;
            if known.is_live(now) {
                return Ok(());
            }
            let due = now >= *recorded_at + RECORD_DEAD_TOKEN_EVERY;
            *recorded_at = if due { now } else { *recorded_at };
            due
        };
        if due {
            self.record_refusal("authenticate", Code::Unauthenticated).await;
        }
        Err(Refusal::Revoked.into())
    }

    /// Records input that a door refused itself.
    pub async fn record_refusal(&self, operation: &'static str, code: Code) {
        self.record(operation, code, None).await;
    }

    async fn record(&self, operation: &'static str, code: Code, call: Option<CallId>) {
        let principal = Principal { actor: self.actor.clone(), via: self.via, policy: 0 };
        let (operation, code) = (operation.into(), code.to_string().into());
        // If this fails the caller is refused all the same.
        let _ = self
            .tenant
            .lane
            .commit(move |rows| admit::record_refusal(rows, &principal, operation, code, call))
            .await;
    }

    /// Runs an operation, and records its refusal before the caller hears of it.
    pub(crate) async fn recorded<T>(
        &self,
        operation: &'static str,
        call: Option<CallId>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let error = match work.await {
            Ok(done) => return Ok(done),
            Err(error) => error,
        };
        if !matches!(error.code, Code::Busy | Code::LedgerUnavailable) {
            self.record(operation, error.code, call).await;
        }
        Err(error)
    }

    pub(crate) fn principal(&self, snapshot: &Snapshot) -> Principal {
        Principal { actor: self.actor.clone(), via: self.via, policy: snapshot.version }
    }

    pub(crate) fn is_on_host(&self) -> bool {
        self.via == Via::Host
    }

    pub(crate) fn has_any(&self, policy: &Policy, roles: &[Role]) -> bool {
        // What is open to every role is not for an identity provider.
        let counts = |role: &Role| *role != Role::Provisioner || roles == [Role::Provisioner];
        policy.roles(&self.actor).iter().any(|role| roles.contains(role) && counts(role))
    }

    /// The policy under which the caller has one of these roles.
    pub(crate) fn require(&self, roles: &[Role]) -> Result<Arc<Snapshot>> {
        let snapshot = self.tenant.snapshot()?;
        if self.has_any(&snapshot.policy, roles) {
            return Ok(snapshot);
        }
        let roles: Vec<_> = roles.iter().map(|role| format!("`{role}`")).collect();
        Err(Error::forbidden(match &self.actor {
            Actor::Agent(_) => "an agent cannot do this".into(),
            Actor::Host => "say whom you act as, with --as NAME".into(),
            actor => {
                format!("this takes the role {}, which {} lacks", roles.join(" or "), actor.name())
            }
        }))
    }

    /// As `require`, for what no program may do whatever its roles.
    pub(crate) fn require_person(&self, roles: &[Role]) -> Result<(Arc<Snapshot>, Name)> {
        let snapshot = self.require(roles)?;
        match &self.actor {
            Actor::Person(name) => Ok((snapshot, name.clone())),
            _ => Err(Error::forbidden("only a person can do this")),
        }
    }

    /// As `require`, for an operation that only reads.
    pub(crate) async fn require_to_read(
        &self,
        operation: &'static str,
        roles: &[Role],
    ) -> Result<Arc<Snapshot>> {
        self.recorded(operation, None, async { self.require(roles) }).await
    }

    pub(crate) fn seal_reason(&self, reason: &str) -> Result<Sealed> {
        Ok(self.tenant.vault.seal(&[checked_reason(reason)?.as_bytes()])?)
    }
}

pub(crate) fn checked_reason(reason: &str) -> Result<&str> {
    match reason.trim() {
        "" => Err(Error::invalid("a reason is required")),
        long if long.len() > MAX_REASON_BYTES => {
            Err(Error::invalid(format!("a reason may be at most {MAX_REASON_BYTES} bytes long")))
        }
        reason => Ok(reason),
    }
}
