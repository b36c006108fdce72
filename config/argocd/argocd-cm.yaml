# A merge patch for Argo CD's ConfigMap, which gives Plans a health. See docs/gitops.md.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  # For string.gsub.
  resource.customizations.useOpenLibs.upgrade.cattle.io_Plan: "true"
  resource.customizations.health.upgrade.cattle.io_Plan: |
    local spec, status = obj.spec or {}, obj.status or {}
    local function condition(kind)
      for _, found in ipairs(status.conditions or {}) do
        if found.type == kind then return found end
      end
      return {}
    end
    local function because(health, cause)
      return {status = health, message = (cause.reason or cause.type) .. ": " .. (cause.message or "")}
    end
    local healthy, complete, validated = condition("RolloutHealthy"), condition("Complete"), condition("Validated")

    if healthy.status == "False" then return because("Degraded", healthy) end
    if validated.status == "False" then return because("Degraded", validated) end
    -- While planwatch's conditions are held, only SUC's show a failed Job. SUC's still do after a retry, so a later
    -- verdict of planwatch wins.
    local retried = healthy.status == "True" and (healthy.lastUpdateTime or "") > (complete.lastUpdateTime or "")
    if complete.reason == "JobFailed" and not retried then return because("Degraded", complete) end

    -- A Plan has no observedGeneration. What SUC has resolved shows whether its status is of this version.
    local resolved = condition("LatestResolved").reason == "Channel"
    if (spec.version or "") ~= "" then resolved = string.gsub(spec.version, "%+", "-") == status.latestVersion end
    if not resolved then return {status = "Progressing", message = "SUC has not picked up this version."} end

    if healthy.status == nil then return {status = "Progressing", message = "planwatch has not judged this Plan."} end
    if healthy.status ~= "True" then return because("Unknown", healthy) end
    if complete.status == "True" then return {status = "Healthy", message = "Done on " .. status.latestVersion} end
    if complete.reason == "Waiting" then return {status = "Suspended", message = "It waits for its window."} end
    return {status = "Progressing", message = "Upgrading " .. table.concat(status.applying or {}, ", ")}
