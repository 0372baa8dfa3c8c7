//! The shapes of ordinary digits. Each must be narrow enough that no amount fits it.

use super::Cover::{self, Certain, Likely, Shape};
use crate::pattern::any_of;

pub fn all() -> Vec<(Cover, String)> {
    [times(), phones(), references(), addresses(), names()].concat()
}

fn times() -> Vec<(Cover, String)> {
    let hour = r"(?:1[0-2]|0?[1-9])(?:[:.][0-5]\d)?";
    let dotted = r"(?:[01]?\d|2[0-3])\.[0-5][05]";
    let clock = r"(?:[01]?\d|2[0-4])(?:[:.][0-5][05])?";
    let to = "(?: ?- ?| (?:to|and|or|until|till|bis|a) )";
    let opening = "(?:open|closed|busiest|quietest|hours|available|weekdays|weekends|daily|(?:mon|tues|wednes|thurs|fri|satur|sun)days?|mon|fri|sat|sun)";
    vec![
        (
            Certain,
            r"(?:\b|T)(?:[01]?\d|2[0-4]):[0-5]\d(?::[0-5]\d(?:\.\d{1,9})?)?(?:[+-]\d\d:?\d\d\b)?"
                .into(),
        ),
        (
            Likely,
            format!(
                r"(?i)\b(?:{hour}{to})?{hour} ?(?:[ap]\.?m\b|o'clock|noon\b|in the (?:morning|afternoon|evening))"
            ),
        ),
        (
            Likely,
            format!(r"(?i)\b{hour} ?a\.?m\.?{to}{hour}\b|\b{hour}{to}(?:noon|midnight|\d\d?:\d\d)"),
        ),
        (
            Likely,
            format!(
                r"(?i)\b(?:{clock}{to})?{clock} ?(?:uhr|uur|h(?: ?[0-5]\d)?|hrs)\b|\b[0-2]\d[0-5]\d ?(?:hrs|hours)\b"
            ),
        ),
        (Likely, format!(r"(?i)\b{opening}[,:]? (?:are |from |between )?{clock}{to}{clock}\b")),
        (Likely, format!(r"(?i)\b{clock}{to}{clock},? (?:on )?{opening}\b")),
        (
            Likely,
            format!(
                r"(?i)\b(?:appointment|arrive|arrival|opens?|closes?|see you|come in|meet|call you|call back|slot|driver|engineer|technician)\b[^.!?\n\d]{{0,40}}\b(?:at|from|between|until) ((?:{dotted}|1[0-2]|[1-9])(?:{to}{clock})?)\b"
            ),
        ),
        (
            Likely,
            format!(
                r"(?i)\b(?:at {hour}|{hour} or {hour}) (?:tomorrow|this|on [a-z]+day|[a-z]+day) (?:morning|afternoon|evening)"
            ),
        ),
        (Likely, r"(?i)\b(?:1[0-2]|[1-9])-?ish\b".into()),
        (
            Likely,
            format!(
                r"(?i)\b(?:{opening}|visiting)[,:]? (?:is |are )?(?:from |between )?[0-2]\d[03]0{to}[0-2]\d[03]0\b"
            ),
        ),
        (Certain, r"(?i)\b24 ?[/x] ?7(?:/365)?\b|\b(?:utc|gmt) ?[+-]\d\d?\b".into()),
    ]
}

fn phones() -> Vec<(Cover, String)> {
    let calling = r"\b(?:call(?:ing)?|dial|ring|phone|telephone|tel|fax|text|sms|whatsapp|mobile|cell|hotline|helpline|reach)(?: [a-z]+){0,3}[.:]{0,2} ";
    vec![
        (Certain, r"(?:\b1[-. ])?(?:\(\d{3}\) ?|\b\d{3}[-.])\d{3}[-. ]\d{4}\b|\b(?:1-)?8\d\d-(?:\d{3}-)?[A-Z][A-Z0-9-]{3,}".into()),
        (Likely, r"\b(?:1 )?\d{3} \d{3}[ -]\d{4}\b|\b555-\d{4}\b|\b[2-9]-1-1\b|\b1[38]00 \d{3} \d{3}\b".into()),
        (Likely, r"\+\d{1,3}(?:[ .-]?\(\d{1,4}\))?(?:[ -]?\d){7,12}\b".into()),
        (Likely, r"\(?\b0\d{1,4}\)?(?:[ /-]?\d){6,10}\b|\b0\d(?:\.\d\d){4}\b|\b0\d{2,}\b".into()),
        (Likely, format!(r"(?i){calling}(\d(?:(?:[ -]| ?/ ?)?\d){{6,12}}|[*#]\d{{2,4}})\b")),
        (Likely, r"(?i)\bdial \*?\d{3}\b".into()),
        (Likely, r"(?i)\b(?:call(?:ing)?|dial|ring|text|tty|nhs|or|appelez le)(?: the| on)?:? (?:911|999|112|111|988|711|211|311)\b".into()),
        (Likely, r#"\b(?i:text|reply|send|sms) ["“']?[A-Z]{2,}["”']? to \d{5,6}\b"#.into()),
        (Likely, r#"(?i)\b(?:(?:press|reply|dial|choose|select|oprima el|marque|tapez)(?: with)? ["“']?\d\b|(?:ext|extension)[.:]? ?\d{1,5}\b)|\d ?x\d{3,4}\b"#.into()),
        (Likely, r"(?i)(?:,|\bor) \d (?:to (?:cancel|reschedule|confirm|speak|opt|stop)|for (?:no|billing|claims|sales|support))\b".into()),
    ]
}

/// Labels whose number is a reference when it is long, or when "number" or "#" follows.
const RECORDS: &str = "account acct a/c order invoice policy claim case ticket loan member(?:ship)?
    customer patient booking reservation confirmation tracking transaction receipt application
    contract agreement card check cheque prescription rx quote serial model part item sku group
    routing file record statement shipment certificate licen[cs]e rechnung facture factura pedido
    commande bestellung vertrag contrat dossier";
/// Labels whose number is always a reference.
const REFERENCES: &str = "ref reference id code pin passcode otp mrn npi nmls vin iban bsb ssn ein
    rma zip postcode waybill awb cpt icd isbn imei upc ean kundennummer rechnungsnummer referencia aktenzeichen";
/// Labels of places in a sequence, a building or a document.
const PLACES: &str =
    "steps? level floor question pages? line day week zone gate aisle lane bay window
    counter desk door building wing ward platform terminal track figure table appendix exhibit
    month junction pier dock hall row seats? bed bedroom dept depot season episode volume
    module lesson tooth";
/// Labels that a price can follow too, so that they take one digit only.
const CHOICES: &str = "options? tier phase stage item part plan choice type class grade schedule
    attachment reminder notice attempt round note method priority entrance lot garage elevator
    clinic group team pp?\\. year dose driver vehicle";

fn references() -> Vec<(Cover, String)> {
    let id = r"[A-Za-z]{0,6}[-/]?\d[A-Za-z0-9]*(?:[-/][A-Za-z0-9]+){0,6}(?: \d{4}\b){0,4}(?: \d{5,6}[.,](?: |$))?";
    // After a bare label, 1200, 1850 and 1299 are more likely prices.
    let long = r"(?:\d{8,}|\d{2,5}(?:[05][1-9]|[1-46-8]\d|9[0-8]))(?:[-/]\d+){0,4}|\d{4}(?:[-/]\d+){1,4}|\d+(?:-\d+){2,4}|\d\d-\d{4}|\d{1,3}-\d{5,}";
    let (records, references) = (any_of(RECORDS), any_of(REFERENCES));
    let numbered = r"(?:number|num|no|nr|numero|nº|n°|№|#)";
    vec![
        (Certain, format!(r"(?i)\b(?:{records}|{references}|phone) ?{numbered}[.:]{{0,2}}(?: is)? ?#?({id})")),
        (Likely, format!(r"(?i)\b{references}[.:]{{0,2}}(?: is| ist| lautet| es| est)? ?#?({id})")),
        (Likely, format!(r"(?i)(?:#|№ ?|\b(?:no\.|nr\.?|nº|n°) ?|\bnumber:? )({id})")),
        (Likely, format!(r"(?i)\b{records}s?:? \(?((?:{long}|[A-Z]\d{{3,}}|(?-i:[A-Z]{{2,3}}) \d{{6,}})(?: \d{{4}}\b){{0,4}})\b")),
        (Likely, r"(?i)\b(?:end(?:ing|s)(?: in| with)?|last (?:four|4)(?: digits)?(?: of your [a-z]+)?(?: are| is)?|terminada en|endet auf|se terminant par):? [.•x-]*\d{2,5}\b|\blast [46] digits".into()),
        (Likely, r"(?:[•●]{2,}[ -]?|[^\n ] ?•|\b[xX]{2,}[ -]?|\(\.{3}|\bx)\d{4}\b".into()),
        (Likely, r"(?i)\b\d{4}(?:[ -]\d{4}){3,5}(?: \d\d)?\b|\b\d{3}-\d{2,7}-\d{4,7}\b|\b\d{11,}\b|\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b".into()),
        (Likely, r"\b[A-Z]{2}\d\d(?: [A-Z0-9]{4}){2,7}(?: [A-Z0-9]{1,3}\b)?".into()),
        (Certain, r"\b(?i:code|coupon|promo):? [A-Z]+\d[A-Z0-9]*\b".into()),
        (Likely, format!(r"(?i)\b{} \d[a-z]?(?:(?:-|, | of | and | or | to )\d\b){{0,3}}\b", any_of(CHOICES))),
        (Likely, format!(r"(?i)\b{records}s #?\d{{5,}}(?:(?:,| and|, and) #?\d{{5,}}){{1,5}}\b")),
        (Likely, r"(?i)\b[1-9] of (?:the |your )?\d\b|\b[45]\d\d error\b|\berror:? \d{3,4}\b".into()),
        (Likely, r"(?i)\b(?:code|pin|otp)(?: is|:)? \d{3} \d{3}\b".into()),
        // Capitals and digits in one token: INV-2041, COVID-19, 1Z999AA1, B12.
        (Likely, r"\b(?:[A-Z]{2,6}-?\d|[A-Z]\d*-\d|[A-Z]?\d+-?[A-Z]+-?\d|[A-Z]{2,6}-[A-Z]+-?\d|[A-Z]\d{5})[A-Z0-9]*(?:[-/][A-Z0-9]+){0,6}\b".into()),
        (Likely, r"(?i)\b(?:waybill|awb|tracking|consignment)(?: number| no\.)?(?: is|:)? \d{4}(?: \d{2,4}){2,5}\b".into()),
        // A diagnosis: E11.9.
        (Shape, r"\b[A-Z]\d\d\.\d\b".into()),
        (Shape, r"\b[A-Z]\d\d?[A-Za-z]?\b|\b\d\d?[A-Z]\b|\b\d{3,}-[A-Z]{1,4}\b".into()),
        (Certain, r"(?i)\b\d+(?:st|nd|rd|th)\b".into()),
        (Likely, format!(r"(?i)\b{} \d\d?[a-z]?(?:(?:-|, | of | and | or | to )\d\b){{0,3}}\b", any_of(PLACES))),
        (Certain, r"(?i)\b(?:payment|instal?lment|page|step) \d\d? of \d\d?\b".into()),
        (Likely, r"(?m)^[ \t>#-]*\(?(?:1?\d[.)]|\d\.\d\.?)[ \t]+[^\s\d]".into()),
        (Certain, r"(?:^| )[1-9]\) ".into()),
        (Likely, r"\([1-9]\) [A-Za-z]|[:.;,] [1-9]\. [A-Za-z]".into()),
        (Certain, r"(?i)\b(?:one|two|three|four|five|six|seven|ten|[a-z]+teen|[a-z]+ty(?:-[a-z]+)?) \(\d\d?\) (?:business |calendar |working )?(?:day|week|month|year)".into()),
    ]
}

const STREETS: &str =
    "Street St Avenue Ave Road Rd Boulevard Blvd Lane Ln Drive Dr Way Court Ct Place
    Pl Square Sq Terrace Parkway Pkwy Highway Hwy Circle Close Crescent Plaza Row Gardens Trail Loop
    Esplanade Parade Mall Broadway Grove Green Mews Pike Turnpike Park Hill Quay Walk Center Centre";
const STATES: &str =
    "A[LKZR] C[AOT] D[EC] FL GA HI I[DLNA] K[SY] LA M[EDAINSOT] N[EVHJMYCD] O[HKR] P[AR]
    RI S[CD] T[NX] UT V[TA] W[AVIY]";

fn addresses() -> Vec<(Cover, String)> {
    let town = r"(?:,? ?\n?\d{4,5}(?: [A-Z]{2})? [A-Z][a-z]+)?";
    vec![
        (Likely, format!(r"\b\d{{1,5}}(?:-\d{{1,4}})?[A-Za-z]? (?:(?:[A-Z][A-Za-z']*\.?|\d+(?:st|nd|rd|th)) ){{1,4}}{}\b|\b\d{{1,5}} Broadway", any_of(STREETS))),
        (Likely, r"(?i)\b(?:suite|ste|apt|apartment|flat|unit|room|p\.? ?o\.? box|(?-i:Box)|(?:in|is|tick|see) box|postfach|route|highway|exit|locker|flight|bus|store|branch)\.? #?\d{1,6}[a-z]?\b".into()),
        (Likely, format!(r"\b{} \d{{5}}(?:-\d{{4}})?\b|\b(?:NSW|VIC|QLD|TAS|ACT|WA|SA|NT) \d{{4}}\b", any_of(STATES))),
        (Likely, r"\b[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2}\b|\b[A-Z]\d[A-Z] \d[A-Z]\d\b".into()),
        (Likely, format!(r"(?:(?i:straße|strasse|str\.|weg|platz|allee|gasse|straat|gracht|laan|gatan)|\b(?:Calle|Via|Avenida|Rua|Piazza)(?: [A-Za-z]+){{1,3}},?) \d{{1,3}}[a-z]?\b{town}")),
        (Likely, format!(r"\b\d{{1,3}},? (?i:rue|avenue|boulevard|quai)(?: [A-Za-z'-]+){{1,5}}{town}")),
    ]
}

/// Sections, forms, versions and years that name something.
fn names() -> Vec<(Cover, String)> {
    let year = r"(?:19|20)\d\d";
    let section = r"\d{1,4}[a-z]?(?:[.-]\d{1,4}){0,3}(?:\([a-z0-9]{1,3}\)){0,3}";
    vec![
        (Likely, format!(r"(?i)(?:\b(?:sections?|sec\.|clause|paragraph|para\.?|article|art\.|chapter|rule|regulation|title|form|iso|publication)|§§?) ?{section}")),
        (Likely, format!(r"\b\d\d? (?:U\.?S\.?C|C\.?F\.?R)\.?(?: §| [Pp]art)? ?{section}")),
        (Certain, r"(?i)\b(?:40[13]|457|501) ?\([kbc]\)(?:\(\d\))?".into()),
        (Likely, r"(?i)\b(?:your|a|the|my|roth) (?:401k|403b|529 plan|(?:1099|1098|1040)s? (?:form|tax))|\bcovid[ -]?19\b|\bomega-3\b|\b529 (?:plan|account)|\b(?:[357]|10)/[16] (?-i:ARM)\b".into()),
        (Likely, r"(?i)\b(?:version |ver\. ?|v|(?:ios|android|windows|macos|iphone|firmware|chrome|tls|release|build|bluetooth|usb(?:-c)?|hdmi) )\d{1,3}(?:\.\d{1,4}){0,3}\b".into()),
        (Likely, r"(?i)\bversion\b[^\n]{0,80}\b(?:on|to|from|running) (\d\d?\.\d)\b".into()),
        (Likely, r"(?i)\b(?:your|our|the|for) 20(?:[134][1-9]|2\d) [a-z]".into()),
        (Likely, r"\b\d{1,3}(?:\.\d{1,3}){2}\.\d\d?\b|\b\d+(?:px|pt)\b|\b[345]G\b|\b\d\d?FA\b|\b[a-z]\d[a-z]\b".into()),
        (Likely, format!(r"(?i)(?:©|\(c\)|\bcopyright|\bsince|\best\.|\b(?:established|founded)(?: in)?|\bact(?: of)?|\b(?:tax|model|plan) year) ?{year}(?: ?- ?{year})?\b")),
        (Likely, format!(r"\b(?i:your|the|our|a|this|vehicle:) {year} (?:[A-Z][A-Za-z]|(?:tax|plan|model|benefits?|annual|calendar|edition|collection|season|catalog|open enrollment|statement|policy)\b)")),
    ]
}
