//! Words around a bare number that say what it is.

use std::ops::Range;

use crate::{
    pattern::{after, any_of, before, pattern},
    unit::Unit,
};

const MONEY: &str = "owes? owed owing pay pays paid paying repay remit send transfer(?:red)? wire
    payments? balances? totals? totall?ing subtotal amounts? sum fees? charge[sd]? costs? price[sd]?
    refund(?:ed)? credit(?:ed)? debit(?:ed)? deposit(?:ed)? premium deductible excess co-?pay
    arrears debt payoff payout principal settle(?:ment)? rent fine penalty worth save spend spent
    billed borrow(?:ed)? waived? reimbursed? instal?lments? outstanding overdue due limit
    saldo solde betrag montant importe importo bedrag";
const LINKS: &str = "is was are of now be will would comes? came stands? only just about around
    approximately roughly exactly still currently us you another an_extra at_least up_to
    comes_to came_to stands_at amounts_to rises_to ist est es de von";
/// Words that put money anywhere in their sentence. Each may go on with an ending such as `s`.
const MONEY_TALK: &str = "money cash fund afford budget cheap expensive sale sell sold buy bought
    purchase offer quot bill invoic loan lend lease mortgage financ interest rate apr discount off
    reduc increas rais lower extra add plus minus voucher coupon reward bonus gift tip donat tax vat
    gst hst mrp emi pmi hoa usdt usdc duty toll fare tariff tuition wage salary earn income bid
    account card wallet bank withdraw top-?up top_up cover insur claim share portion contribut
    allowance subscri renew membership shipping postage delivery surcharge markup value check cheque
    collect settl sav pric charg pay ow spare short each apiece monthly weekly annual nightly grand
    cedi kwacha kwanza birr taka sole quetzale colone bolivare lek lev leva kuna tenge
    kyat riel dram manat point credit token coin unit note smacker clam tab shortfall
    difference remainder margin yield tier plan available unpaid stake
    kostet kosten preis gebuhr zahlen zahlung coute prix frais payer paiement cuesta precio pagar
    pago debe costa prezzo pagare custa preco valor kost prijs betalen";

/// Whether any word in `words` announces a sum: "owe", "refund".
pub fn names_a_sum(words: &str) -> bool {
    pattern!(format!(r"(?i)\b{}\b", any_of(MONEY))).is_match(words)
}

/// Whether a sentence has anything to do with money. It errs toward yes.
pub fn speaks_of_money(sentence: &str) -> bool {
    pattern!(format!(
        r"(?i)\p{{Sc}}|\b(?:{}|{})(?:s|e|es|ed|d|ing|ings|al|ion|ions|ance|ption)?\b",
        any_of(MONEY),
        any_of(MONEY_TALK)
    ))
    .is_match(sentence)
}

/// The unit that the words beside a bare number give it.
pub fn unit(text: &str, span: &Range<usize>) -> Option<Unit> {
    let earlier = before(text, span.start);
    let rate = pattern!(format!(
        r"(?i)\b(?:apr|apy|aer|interest rate|percentage(?: rate)?)(?: {})*[:=]? ?$",
        any_of(LINKS)
    ));
    if rate.is_match(earlier) {
        Some(Unit::Percent)
    } else if money_before(text, span.start) || money_after(text, span.end) {
        Some(Unit::Money(None))
    } else {
        None
    }
}

/// Whether the words just before `at` announce money: "you owe", "Balance on account:".
pub fn money_before(text: &str, at: usize) -> bool {
    pattern!(format!(
        r"(?i)\b(?:{}(?: {})*|per [a-z]+|(?:priced|charged|billed|valued) at|{}|{})[:=]?[ \t]?[-+~(]? ?$|\b(?:owe|is|of)\n$",
        any_of(MONEY),
        any_of(LINKS),
        r"(?:credit|debit|charg|refund|bill)(?:e|ed|ing)? (?:your|the) (?:account|card|order|policy|loan)",
        r"(?:balance|total|amount|due|owed|owing|left|remaining|outstanding|paid|fee|premium|price|cost|share|portion|refund|charge)(?: [a-z]+){0,2} (?:on|for|of|per) (?:[a-z]+ ){0,2}[a-z]+:",
    ))
    .is_match(before(text, at))
}

/// Whether the words just after `at` make money of a number: "late fee", "per month".
pub fn money_after(text: &str, at: usize) -> bool {
    pattern!(format!(
        r"(?i)^(?: (?:(?:late|service|monthly|annual|nightly|daily|weekly) )?{}| (?:a|per|each) (?:month|week|year|night)|/(?:mo|month|wk|week|yr|year))\b",
        any_of("fee charge refund deposit credit co-?pay deductible excess fine penalty overdraft allowance
            overdue past_due in_arrears owing owed outstanding short off"),
    ))
    .is_match(after(text, at))
}

/// Whether the clause speaks of a rate, which can be a percentage or a price.
pub fn may_be_rate(text: &str, at: usize) -> bool {
    pattern!(r"(?i)\b(?:rates?|interest|apr|apy)\b[a-z :=]{0,30}$").is_match(before(text, at))
}

/// Whether a four-digit number starting at `at` stands where a year would.
pub fn year_before(text: &str, at: usize) -> bool {
    pattern!(r"(?i)\b(?:in|until|through|during|year|early|late|mid|end of|q[1-4])[ -]$")
        .is_match(before(text, at))
}

/// Whether a phrase only looks like a figure: "a grand total", "100% secure", "2 kg bag".
pub fn is_idiom(text: &str, start: usize) -> bool {
    pattern!(format!(
        r"(?i)^(?:a grand {}|a (?:dollar|euro|pound) {}|(?:100 ?%|(?:one|a) hundred percent) {}|a (?:million|thousand) (?:thanks|apologies|times)|[\d.]+[ -]?(?:k?g|ml|l|litre|liter|oz|lb) {}s?)\b",
        any_of("total opening prize day time tour finale jury re-?opening"),
        any_of("amount value figure account sign of"),
        any_of("sure certain secure safe committed confidential online satisfied satisfaction happy right cotton wool recycled organic free"),
        any_of("bag bottle pack jar tub box can tin carton sack tank mug pot"),
    ))
    .is_match(after(text, start))
        || pattern!(r"(?i)\bthanks $").is_match(before(text, start)) && text[start..].starts_with("a million")
}
