//! The AWS tools' settings: variables first, then the profile in `~/.aws`.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;
use std::time::Duration;

use ini::{Ini, ParseOption};
use mrwasm_model::{Error, Result};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientOptions, RetryConfig};

type Profile = HashMap<String, String>;

pub(super) fn client(bucket: &str, timeout: Duration) -> Result<AmazonS3> {
    let options = ClientOptions::new()
        .with_timeout_disabled()
        .with_connect_timeout(Duration::from_secs(3))
        .with_read_timeout(timeout)
        // Only for an endpoint that the user has written so.
        .with_allow_http(true);
    // `Patience` tries for longer, once the server is known to exist.
    let retry = RetryConfig {
        max_retries: 3,
        retry_timeout: Duration::from_secs(3),
        ..RetryConfig::default()
    };
    let builder = AmazonS3Builder::from_env()
        .with_bucket_name(bucket)
        .with_client_options(trust_bundle(options)?)
        .with_retry(retry);
    let built = add_profile(builder, &read_profile()?)?.build();
    built.map_err(|error| Error::usage(format!("the AWS settings cannot be used: {error}")))
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn trust_bundle(options: ClientOptions) -> Result<ClientOptions> {
    let Some(path) = variable("AWS_CA_BUNDLE") else {
        return Ok(options);
    };
    let read = || {
        Ok(object_store::Certificate::from_pem_bundle(&std::fs::read(
            &path,
        )?)?)
    };
    let certificates = read()
        .map_err(|it: std::io::Error| Error::usage(format!("AWS_CA_BUNDLE is {path}: {it}")))?;
    let certificates = certificates.into_iter();
    Ok(certificates.fold(options, ClientOptions::with_root_certificate))
}

fn read_profile() -> Result<Profile> {
    let chosen = variable("AWS_PROFILE");
    let name = chosen.as_deref().unwrap_or("default");
    let in_config = match name {
        "default" => name.to_string(),
        _ => format!("profile {name}"),
    };
    let sections = [
        read_section("AWS_CONFIG_FILE", "config", &in_config)?,
        read_section("AWS_SHARED_CREDENTIALS_FILE", "credentials", name)?,
    ];
    if chosen.is_some() && sections.iter().all(Option::is_none) {
        return Err(Error::usage(format!(
            "AWS_PROFILE is {name}, and the AWS config files have no such profile."
        )));
    }
    Ok(sections.into_iter().flatten().flatten().collect())
}

fn read_section(setting: &str, usual_name: &str, section: &str) -> Result<Option<Profile>> {
    let usual = || Some(dirs::home_dir()?.join(".aws").join(usual_name));
    let path = variable(setting).map(PathBuf::from).or_else(usual);
    let Some(path) = path.filter(|it| it.exists()) else {
        return Ok(None);
    };
    let as_written = ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        ..ParseOption::default()
    };
    let file = Ini::load_from_file_opt(&path, as_written)
        .map_err(|error| Error::usage(format!("cannot read {}: {error}", path.display())))?;
    let owned = |(key, value): (&str, &str)| (key.to_string(), value.to_string());
    let section = file.section(Some(section));
    Ok(section.map(|it| it.iter().map(owned).collect()))
}

fn add_profile(mut builder: AmazonS3Builder, profile: &Profile) -> Result<AmazonS3Builder> {
    let has = |builder: &AmazonS3Builder, key| builder.get_config_value(&key).is_some();
    let mut wanted = vec![(Key::Region, "region"), (Key::Endpoint, "endpoint_url")];
    if !has(&builder, Key::AccessKeyId) && !has(&builder, Key::WebIdentityTokenFile) {
        refuse_indirect_keys(profile)?;
        wanted.push((Key::AccessKeyId, "aws_access_key_id"));
        wanted.push((Key::SecretAccessKey, "aws_secret_access_key"));
        wanted.push((Key::Token, "aws_session_token"));
    }
    for (key, name) in wanted {
        if let Some(value) = profile.get(name).filter(|_| !has(&builder, key)) {
            builder = builder.with_config(key, value);
        }
    }

    let sources = [
        Key::AccessKeyId,
        Key::WebIdentityTokenFile,
        Key::ContainerCredentialsRelativeUri,
        Key::ContainerCredentialsFullUri,
    ];
    let is_true = |name| variable(name).is_some_and(|it| it.eq_ignore_ascii_case("true"));
    let has_keys = sources.into_iter().any(|key| has(&builder, key));
    match !has_keys && is_true("AWS_EC2_METADATA_DISABLED") && !is_true("AWS_SKIP_SIGNATURE") {
        true => Err(Error::usage(format!(
            "there are no AWS keys. {HOW_TO_SIGN}"
        ))),
        false => Ok(builder),
    }
}

pub(super) const HOW_TO_SIGN: &str = "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or \
                                      AWS_PROFILE, or for a public bucket AWS_SKIP_SIGNATURE=true.";

/// Passing over such a profile would act as someone else.
fn refuse_indirect_keys(profile: &Profile) -> Result<()> {
    let settings = [
        "role_arn",
        "sso_session",
        "sso_start_url",
        "credential_process",
    ];
    match settings.iter().find(|&&it| profile.contains_key(it)) {
        Some(setting) => Err(Error::usage(format!(
            "the AWS profile gets its keys through {setting}, which is not supported. First run: \
             eval \"$(aws configure export-credentials --format env)\""
        ))),
        None => Ok(()),
    }
}
