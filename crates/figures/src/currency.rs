//! Currencies, and the signs and words that name them.

/// The ISO 4217 codes that a spelling can stand for, apart by spaces: `$` stands for many.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Currency(pub &'static str);

impl Currency {
    pub fn overlaps(self, other: Self) -> bool {
        self.0.split(' ').any(|code| other.0.contains(code))
    }

    /// The decimal places of the smallest unit.
    pub fn places(self) -> i64 {
        let all_in = |codes: &str| self.0.split(' ').all(|code| codes.contains(code));
        if all_in("BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX VND VUV XAF XOF XPF") {
            0
        } else if all_in("BHD IQD JOD KWD LYD OMR TND") {
            3
        } else {
            2
        }
    }

    /// Whether its users never write a comma for the decimal point.
    pub fn writes_point(self) -> bool {
        self.overlaps(Self("USD GBP INR JPY AUD NZD"))
    }
}

/// Codes that are read in any case.
pub const COMMON_CODES: &str = "AED AUD BRL CAD CHF CNY CZK DKK EUR GBP HKD HUF IDR ILS INR JPY KRW
    MXN MYR NGN NOK NZD PLN SEK SGD THB USD VND ZAR";

/// Codes that are read in capitals only, since some are also words.
pub const OTHER_CODES: &str = "AFN AMD AOA ARS AWG AZN BAM BBD BDT BGN BHD BIF BMD BND BOB BSD BTC
    BTN BWP BYN BZD CDF CLP COP CRC CVE DJF DOP DZD EGP ERN ETB ETH FJD GEL GHS GMD GNF GTQ GYD HNL
    HTG IQD IRR ISK JMD JOD KES KGS KHR KMF KWD KYD KZT LAK LBP LKR LRD LSL LYD MAD MDL MGA MKD MMK
    MNT MOP MRU MUR MVR MWK MZN NAD NIO NPR OMR PAB PEN PGK PHP PKR PYG QAR RON RSD RUB RWF SAR SBD
    SCR SDG SRD SYP SZL TJS TMT TND TRY TTD TWD TZS UAH UGX UYU UZS VES VUV WST XAF XCD XOF XPF YER
    ZMW";

const DOLLARS: &str =
    "USD CAD AUD NZD SGD HKD TWD BBD BMD BND BSD BZD FJD GYD JMD KYD LRD NAD TTD XCD";
const DOLLAR_SIGN: &str = "USD CAD AUD NZD SGD HKD TWD BBD BMD BND BSD BZD FJD GYD JMD KYD LRD NAD TTD XCD MXN ARS CLP COP DOP UYU";

/// Codes, the signs that may stand on either side of a number, and the words that follow one.
pub const SPELLINGS: &[(&str, &str, &str)] = &[
    (DOLLAR_SIGN, "$", ""),
    (DOLLARS, "", "dollar dollars dolar dolares dollari buck bucks"),
    (
        "USD",
        "us$ u$s usd$ usd_$ us_$ $us $_us",
        "us_dollar us_dollars u.s._dollars american_dollars",
    ),
    ("CAD", "c$ ca$ can$ cad$ cad_$", "canadian_dollar canadian_dollars"),
    ("AUD", "a$ au$ aud$ aud_$", "australian_dollar australian_dollars"),
    ("NZD", "nz$ nzd_$", "new_zealand_dollars"),
    ("SGD", "s$ sg$", "singapore_dollars"),
    ("HKD", "hk$", "hong_kong_dollars"),
    ("TWD", "nt$", ""),
    ("MXN", "mx$ mex$", "mexican_pesos"),
    ("BRL", "r$", "reais"),
    ("EUR", "€", "euro euros"),
    ("GBP", "£", "pound pounds pounds_sterling sterling quid"),
    ("JPY CNY", "¥", ""),
    ("JPY", "jp¥", "yen 円"),
    ("CNY", "cn¥ rmb", "yuan renminbi 元"),
    ("INR", "₹", ""),
    ("INR PKR LKR NPR MUR", "rs rs. ₨", "rupee rupees"),
    ("CHF", "sfr sfr. fr.", "swiss_francs franken"),
    ("CHF XAF XOF XPF", "", "franc francs"),
    ("SEK NOK DKK ISK", "kr kr.", "krona kronor krone kroner"),
    ("PLN", "zł", "zl zloty zlotys złoty złotych"),
    ("CZK", "kc", "koruna korun"),
    ("HUF", "", "forint forints"),
    ("RON", "", "lei"),
    ("RUB", "₽", "ruble rubles rouble roubles руб"),
    ("UAH", "₴", "hryvnia грн"),
    ("TRY", "₺", "lira tl"),
    ("ILS", "₪", "shekel shekels"),
    ("KRW", "₩", "won 원"),
    ("NGN", "₦", "naira"),
    ("PHP", "₱", ""),
    ("MXN ARS CLP COP DOP UYU PHP", "", "peso pesos"),
    ("THB", "฿", "baht"),
    ("VND", "₫", "dong"),
    ("IDR", "rp rp.", "rupiah"),
    ("MYR", "", "ringgit"),
    ("ZAR", "", "rand rands"),
    ("KES", "ksh", ""),
    ("KES TZS UGX", "", "shilling shillings"),
    ("AED MAD", "dhs", "dirham dirhams درهم"),
    ("SAR QAR OMR", "", "riyal riyals rial rials ريال"),
    ("KWD BHD JOD IQD TND DZD RSD", "", "dinar dinars دينار"),
    ("BTC", "₿", "bitcoin bitcoins"),
];

pub const CENTS: Currency = Currency("USD CAD AUD NZD SGD HKD EUR ZAR CHF MXN BRL KES");
pub const PENCE: Currency = Currency("GBP");
