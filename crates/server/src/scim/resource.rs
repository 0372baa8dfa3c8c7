//! Between the directory's users and groups, and SCIM's resources.

use ambit_core::{
    Time,
    directory::{Account, Directory, Group},
};
use serde_json::{Value, json};

use super::{
    problem::{Problem, Result},
    schema::{self, Kind, Object},
};

impl Kind {
    pub(super) fn ids(self, directory: &Directory) -> Vec<&String> {
        match self {
            Self::User => directory.users().keys().collect(),
            Self::Group => directory.groups().keys().collect(),
        }
    }

    pub(super) fn get(self, directory: &Directory, id: &str, base: &str) -> Result<Object> {
        let (mut object, created, changed) = match self {
            Self::User => {
                let user = directory.users().get(id).ok_or_else(Problem::not_found)?;
                let mut object = user.account.profile.clone();
                object.insert("userName".into(), user.account.user_name.clone().into());
                (object, user.created_at, user.changed_at)
            }
            Self::Group => {
                let group = directory.groups().get(id).ok_or_else(Problem::not_found)?;
                let member = |id| json!({"value": id, "$ref": format!("{base}/Users/{id}")});
                let members = group.members.iter().map(member).collect();
                let mut object = Object::from_iter([
                    ("displayName".into(), group.name.clone().into()),
                    ("members".into(), members),
                ]);
                object.extend(group.external_id.clone().map(|id| ("externalId".into(), id.into())));
                (object, group.created_at, group.changed_at)
            }
        };
        let meta = json!({
            "resourceType": self.name(),
            "created": created,
            "lastModified": changed,
            "location": format!("{base}/{}s/{id}", self.name()),
        });
        let common = [("schemas", json!([self.urn()])), ("id", id.into()), ("meta", meta)];
        object.extend(common.map(|(name, value)| (name.into(), value)));
        Ok(object)
    }

    pub(super) fn put(
        self,
        directory: &mut Directory,
        id: &str,
        given: &Value,
        now: Time,
    ) -> Result<()> {
        let mut object = schema::read_object(self.attributes(), given)?;
        let mut take =
            |name: &str| object.remove(name).and_then(|it| it.as_str().map(String::from));
        let missing = |name| Problem::bad("invalidValue", format!("`{name}` is required"));
        match self {
            Self::User => {
                let user_name = take("userName").ok_or_else(|| missing("userName"))?;
                // Saying nothing never brings back someone who was deactivated.
                let was_active = directory.users().get(id).is_none_or(|user| user.account.active);
                let active = object.get("active").and_then(Value::as_bool).unwrap_or(was_active);
                directory.put_user(id, Account { user_name, active, profile: object }, now)?;
            }
            Self::Group => {
                let name = take("displayName").ok_or_else(|| missing("displayName"))?;
                let external_id = take("externalId");
                let members = object.get("members").and_then(Value::as_array).into_iter().flatten();
                let members =
                    members.filter_map(|it| it["value"].as_str()).map(Into::into).collect();
                let created_at = directory.groups().get(id).map_or(now, |group| group.created_at);
                directory.put_group(
                    id,
                    Group { name, external_id, members, created_at, changed_at: now },
                )?;
            }
        }
        Ok(())
    }

    pub(super) fn remove(self, directory: &mut Directory, id: &str) -> Result<()> {
        Ok(match self {
            Self::User => directory.remove_user(id),
            Self::Group => directory.remove_group(id),
        }?)
    }
}
